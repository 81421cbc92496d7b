//! An instance's interfaces.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_lite::future::{block_on, poll_once};
use iss_manager::{Config, Iss, JobBuilder, Manager, Permit, Priority, Request, Tracker, Verdict};

use super::{HOUR, SMALL, job, time_each, time_per};
use crate::random::Random;

#[derive(PartialEq)]
enum Order {
    OldestFirst,
    /// A long queue outgrows the processor's cache, which this order makes the most of.
    Random,
}

fn instance() -> Result<Iss> {
    Ok(Manager::new().get_with("interfaces", Config::fixed(2).queue_capacity(1_000_000))?)
}

/// An instance with a full window, and permits that hold all its slots.
fn busy_instance() -> Result<(Iss, Vec<Permit>)> {
    let iss = instance()?;
    (0..100).try_for_each(|_| iss.call(|| ()))?;
    let permits = std::iter::from_fn(|| iss.try_acquire()).collect();
    Ok((iss, permits))
}

fn options(iss: &Iss, at: usize) -> JobBuilder<'_> {
    let priority = [Priority::High, Priority::Normal, Priority::Low][at % 3];
    iss.job().label("report").deadline(HOUR).priority(priority)
}

/// Times `ask` once for each of `queued` requests. Cancellations have left gaps
/// among them, as in a queue that has been in use.
fn with_backlog<const BYTES: usize, T>(
    queued: usize,
    order: Order,
    ask: impl Fn(&Iss, &Request<u8>) -> Result<T>,
) -> Result<f64> {
    let (iss, _slots) = busy_instance()?;
    let mut requests = (0..queued + queued / 4)
        .map(|_| iss.submit(job::<BYTES>()))
        .collect::<Result<Vec<_>, _>>()?;
    let mut random = Random::new(1);
    for at in 1..requests.len() {
        requests.swap(at, random.below(at + 1));
    }
    for request in requests.drain(queued..) {
        request.cancel();
    }
    if order == Order::OldestFirst {
        requests.sort_by_key(Request::id);
    }
    let cost = time_each(queued, |at| ask(&iss, &requests[at]));
    iss.shutdown(Duration::ZERO);
    cost
}

fn cancel_one(_: &Iss, request: &Request<u8>) -> Result<()> {
    request.cancel().then_some(()).context("not cancelled")
}

pub(super) fn cancel<const BYTES: usize>(queued: usize) -> Result<f64> {
    with_backlog::<BYTES, _>(queued, Order::OldestFirst, cancel_one)
}

pub(super) fn cancel_at_random<const BYTES: usize>(queued: usize) -> Result<f64> {
    with_backlog::<BYTES, _>(queued, Order::Random, cancel_one)
}

fn position_of(_: &Iss, request: &Request<u8>) -> Result<usize> {
    request.position().context("no position")
}

pub(super) fn position(queued: usize) -> Result<f64> {
    with_backlog::<SMALL, _>(queued, Order::OldestFirst, position_of)
}

pub(super) fn position_at_random(queued: usize) -> Result<f64> {
    with_backlog::<SMALL, _>(queued, Order::Random, position_of)
}

pub(super) fn estimated_wait(queued: usize) -> Result<f64> {
    with_backlog::<SMALL, _>(queued, Order::Random, |_, request| {
        request.estimated_wait().context("no estimate")
    })
}

pub(super) fn request_state(queued: usize) -> Result<f64> {
    with_backlog::<SMALL, _>(queued, Order::Random, |iss, request| {
        iss.request_state(request.id()).context("no state")
    })
}

pub(super) fn status(queued: usize) -> Result<f64> {
    with_backlog::<SMALL, _>(queued, Order::Random, |iss, _| Ok(iss.status()))
}

pub(super) fn acquire(permits: usize) -> Result<f64> {
    let iss = instance()?;
    time_per(permits, || {
        block_on(async {
            for _ in 0..permits {
                iss.acquire().await?.finish(Verdict::Success);
            }
            Ok(())
        })
    })
}

pub(super) fn acquire_in_turn(waiting: usize) -> Result<f64> {
    let (iss, slots) = busy_instance()?;
    time_per(waiting, || {
        block_on(async {
            let mut acquires: Vec<_> = (0..waiting).map(|_| iss.acquire()).collect();
            for acquire in &mut acquires {
                ensure!(poll_once(acquire).await.is_none(), "a slot was free");
            }
            drop(slots);
            for acquire in acquires {
                acquire.await?.finish(Verdict::Success);
            }
            Ok(())
        })
    })
}

pub(super) fn execute<const BYTES: usize>(jobs: usize) -> Result<f64> {
    let iss = instance()?;
    time_each(jobs, |_| Ok(iss.execute(job::<BYTES>())?.wait()?))
}

pub(super) fn execute_with_options<const BYTES: usize>(jobs: usize) -> Result<f64> {
    let iss = instance()?;
    time_each(jobs, |at| Ok(options(&iss, at).execute(job::<BYTES>())?.wait()?))
}

/// Times sending `jobs` to an instance that has no room, and then waiting for each.
fn send_then_wait<H>(
    jobs: usize,
    send: impl Fn(&Iss, usize) -> Result<H>,
    wait: impl Fn(H) -> Result<u8>,
) -> Result<f64> {
    let (iss, slots) = busy_instance()?;
    let cost = time_per(jobs, || {
        let handles = (0..jobs).map(|at| send(&iss, at)).collect::<Result<Vec<_>>>()?;
        drop(slots);
        handles.into_iter().try_for_each(|handle| wait(handle).map(drop))
    });
    iss.shutdown(HOUR);
    cost
}

pub(super) fn submit<const BYTES: usize>(jobs: usize) -> Result<f64> {
    send_then_wait(jobs, |iss, _| Ok(iss.submit(job::<BYTES>())?), |request| Ok(request.wait()?))
}

pub(super) fn submit_with_options<const BYTES: usize>(jobs: usize) -> Result<f64> {
    send_then_wait(
        jobs,
        |iss, at| Ok(options(iss, at).submit(job::<BYTES>())?),
        |request| Ok(request.wait()?),
    )
}

pub(super) fn tracker<const BYTES: usize>(keys: usize) -> Result<f64> {
    let tracker = Tracker::new(HOUR, keys);
    send_then_wait(
        keys,
        |iss, key| Ok(tracker.track(key, || iss.submit(job::<BYTES>())).map(|_| key)?),
        |key| Ok(tracker.get(&key).context("the key is lost")?.wait().clone()?),
    )
}

pub(super) fn ordered_map<const BYTES: usize>(items: usize) -> Result<f64> {
    let iss = instance()?;
    let mut results = iss.job().map((0..items).map(|_| job::<BYTES>()), |job| job());
    let cost = time_each(items, |_| Ok(results.next().context("an item is lost")??));
    iss.shutdown(HOUR);
    cost
}
