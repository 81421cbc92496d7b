//! Handing jobs to other threads.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use anyhow::Result;
use iss_manager::{Iss, WorkingGroup};
use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::Runtime;

use super::fixed_pools::Fixed;
use super::pools::{Blocking, LimitedTokio, MAX_THREADS, Pool};
use super::race::{Contender, Race, Unit};
use super::shared_among;
use crate::heap;

/// Jobs that a producer sends before it waits for them, which bounds every pool's queue alike.
const BATCH: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sending {
    Spawn,
    SubmitMany,
    SubmitOne,
}

pub(super) fn throughput(how: Sending, producers: usize) -> Result<Race> {
    let elastic = vec![
        sending::<rusty_pool::ThreadPool>(how, producers)?,
        sending::<Blocking>(how, producers)?,
        sending::<Runtime>(how, producers)?,
    ];
    let fixed = vec![
        sending::<Fixed<threadpool::ThreadPool>>(how, producers)?,
        sending::<Fixed<rayon::ThreadPool>>(how, producers)?,
    ];
    Ok(Race::new(Unit::SecondsPerJob, vec![sending::<WorkingGroup>(how, producers)?])
        .against(2.0, elastic)
        .against(if how == Sending::SubmitOne { 2.0 } else { 1.5 }, fixed))
}

pub(super) fn backlog() -> Result<Race> {
    Ok(Race::new(Unit::SecondsPerJob, vec![sending::<Iss>(Sending::SubmitMany, 1)?])
        .against(10.0, vec![sending::<LimitedTokio>(Sending::SubmitMany, 1)?]))
}

fn sending<P: Pool>(how: Sending, producers: usize) -> Result<Contender> {
    let pool = P::new()?;
    Ok(shared_among(producers, P::NAME, move |jobs| match how {
        Sending::Spawn => spawn_all(&pool, jobs),
        Sending::SubmitMany => submit_all(&pool, jobs, BATCH),
        Sending::SubmitOne => submit_all(&pool, jobs, 1),
    }))
}

fn batches(jobs: usize, size: usize) -> impl Iterator<Item = usize> {
    (0..jobs).step_by(size).map(move |sent| size.min(jobs - sent))
}

fn submit_all<P: Pool>(pool: &P, jobs: usize, batch: usize) -> Result<()> {
    let mut pending = P::Pending::default();
    for batch in batches(jobs, batch) {
        (0..batch).try_for_each(|job| pool.submit(&mut pending, move || black_box(job)))?;
        pool.wait_for_all(&mut pending)?;
    }
    Ok(())
}

fn spawn_all<P: Pool>(pool: &P, jobs: usize) -> Result<()> {
    #[repr(align(128))]
    struct Countdown(AtomicUsize, Thread);
    // Leaked, because counting references to it would cost as much as the pools do.
    let Countdown(left, producer) = &*Box::leak(Box::new(Countdown(0.into(), thread::current())));
    for batch in batches(jobs, BATCH) {
        left.store(batch, Ordering::Relaxed);
        for _ in 0..batch {
            pool.spawn(move || {
                if left.fetch_sub(1, Ordering::Release) == 1 {
                    producer.unpark();
                }
            })?;
        }
        while left.load(Ordering::Acquire) > 0 {
            thread::park();
        }
    }
    Ok(())
}

pub(super) fn memory() -> Result<Race> {
    let peers =
        vec![queueing::<rusty_pool::ThreadPool>(), queueing::<Blocking>(), queueing::<Runtime>()];
    Ok(Race::new(Unit::BytesPerJob, vec![queueing::<WorkingGroup>(), queueing::<Iss>()])
        .against(None, peers)
        .at_most(128.0))
}

/// The heap that a new pool takes for each job, with its handle, behind jobs that hold every thread.
fn queueing<P: Pool>() -> Contender {
    // A power of two, so that the list of handles has no spare room.
    const JOBS: usize = 1 << 16;
    Contender::new(P::NAME, |_| {
        let pool = P::new()?;
        let (mut blockers, mut pending) = <(P::Pending, P::Pending)>::default();
        let gate = Arc::new(RwLock::new(()));
        let closed = gate.write();
        for _ in 0..2 * MAX_THREADS {
            let gate = Arc::clone(&gate);
            pool.submit(&mut blockers, move || usize::from(gate.read().is_ok()))?;
        }
        let (sent, usage) =
            heap::count(|| (0..JOBS).try_for_each(|job| pool.submit(&mut pending, move || job)));
        drop(closed);
        sent?;
        pool.wait_for_all(&mut blockers)?;
        pool.wait_for_all(&mut pending)?;
        Ok(usage.bytes as f64 / JOBS as f64)
    })
}

pub(super) fn trickle() -> Result<Race> {
    Ok(Race::new(Unit::ShareOfACore, vec![trickling::<WorkingGroup>()?])
        .against(1.0, vec![trickling::<Runtime>()?])
        .against(None, vec![trickling::<Fixed<rayon::ThreadPool>>()?]))
}

/// The whole process's CPU time, the producer's included, at 1,000 empty jobs a second.
fn trickling<P: Pool>() -> Result<Contender> {
    const INTERVAL: Duration = Duration::from_millis(1);
    let pool = P::new()?;
    let cpu_time = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime));
    Ok(Contender::new(P::NAME, move |slice| {
        let (start, cpu_before) = (Instant::now(), cpu_time()?);
        let mut next = start;
        // So little happens in one slice that it takes several to measure.
        while next < start + 4 * slice {
            pool.spawn(|| ())?;
            next += INTERVAL;
            thread::sleep(next.saturating_duration_since(Instant::now()));
        }
        Ok((cpu_time()? - cpu_before).div_duration_f64(start.elapsed()))
    }))
}
