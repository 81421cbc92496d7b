//! A working group's keyed, timed and broadcast jobs.

use std::time::Duration;

use anyhow::{Context, Result};
use iss_manager::{Ordered, Request, WorkingGroup};

use super::{HOUR, job, time_each, time_per};

fn with_group(measure: impl FnOnce(&WorkingGroup) -> Result<f64>) -> Result<f64> {
    let group = WorkingGroup::builder("interfaces").build()?;
    let cost = measure(&group);
    group.shutdown(HOUR);
    cost
}

/// Times sending all of `jobs`, and then ending each.
fn send_then<T>(
    jobs: usize,
    send: impl FnMut(usize) -> Result<Request<u8>>,
    end: impl Fn(Request<u8>) -> Result<T>,
) -> Result<f64> {
    time_per(jobs, || {
        let requests = (0..jobs).map(send).collect::<Result<Vec<_>>>()?;
        requests.into_iter().try_for_each(|request| end(request).map(drop))
    })
}

fn keyed<const BYTES: usize>(jobs: usize, keys: usize) -> Result<f64> {
    with_group(|group| {
        let ordered = Ordered::new(group);
        send_then(
            jobs,
            |at| Ok(ordered.submit(at % keys, job::<BYTES>())?),
            |request| Ok(request.wait()?),
        )
    })
}

pub(super) fn one_key<const BYTES: usize>(jobs: usize) -> Result<f64> {
    keyed::<BYTES>(jobs, 1)
}

pub(super) fn a_key_each<const BYTES: usize>(jobs: usize) -> Result<f64> {
    keyed::<BYTES>(jobs, jobs)
}

/// The delay is short beside the time that it takes to send the jobs.
pub(super) fn timed_and_run<const BYTES: usize>(jobs: usize) -> Result<f64> {
    with_group(|group| {
        let send = |_| Ok(group.submit_after(Duration::from_micros(100), job::<BYTES>())?);
        send_then(jobs, send, |request| Ok(request.wait()?))
    })
}

pub(super) fn timed_and_cancelled<const BYTES: usize>(jobs: usize) -> Result<f64> {
    with_group(|group| {
        let send = |_| Ok(group.submit_after(HOUR, job::<BYTES>())?);
        send_then(jobs, send, |request| request.cancel().then_some(()).context("not cancelled"))
    })
}

pub(super) fn broadcast<const BYTES: usize>(targets: usize) -> Result<f64> {
    with_group(|group| {
        let cost = time_each(10, |_| {
            let outcomes = group.broadcast((0..targets).map(|_| job::<BYTES>()), HOUR, |job| job());
            Ok(outcomes.into_iter().collect::<Result<Vec<_>, _>>()?)
        });
        Ok(cost? / targets as f64)
    })
}
