//! Passing a gate on the caller's own thread.

use std::convert::Infallible;
use std::hint::{self, black_box};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};
use std::{future, thread};

use anyhow::{Context, Result};
use congestion_limiter::limiter::{DefaultLimiter, Limiter, Outcome};
use iss_manager::{Config, Iss, Manager, Verdict};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use tower::{Layer, Service, ServiceExt};
use tower_resilience_adaptive::AdaptiveLimiterLayer;

use super::race::{Contender, Race, Unit};
use super::{shared_among, statistics};
use crate::heap;

/// Where every limiter starts, as ISS does.
const LIMIT: usize = 20;

/// Sends this many empty jobs through an instance.
type Path = fn(&Iss, usize) -> Result<()>;

const PATHS: [(&str, Path); 3] = [
    ("execute", |iss, jobs| {
        for job in 0..jobs {
            black_box(iss.execute(move || black_box(job))?.wait()?);
        }
        Ok(())
    }),
    ("call", |iss, jobs| {
        for job in 0..jobs {
            black_box(iss.call(|| black_box(job))?);
        }
        Ok(())
    }),
    ("try_acquire", |iss, jobs| {
        for job in 0..jobs {
            let permit = until_some(|| iss.try_acquire());
            black_box(job);
            permit.finish(Verdict::Success);
        }
        Ok(())
    }),
];

/// A contender for each path under each policy.
fn ours(contender: impl Fn(&str, Iss, Path) -> Contender) -> Result<Vec<Contender>> {
    let manager = Manager::new();
    let mut all = Vec::new();
    for (policy, config) in [("band", Config::default()), ("auto", Config::auto())] {
        for (method, path) in PATHS {
            let name = format!("{method}, {policy}");
            all.push(contender(
                &name,
                manager.get_with(&format!("{method}-{policy}"), config.clone())?,
                path,
            ));
        }
    }
    Ok(all)
}

pub(super) fn inline(threads: usize) -> Result<Race> {
    let ours = ours(|name, iss, path| shared_among(threads, name, move |jobs| path(&iss, jobs)))?;
    let (adaptive, plain) = if threads == 1 { (4.0, 2.0) } else { (3.0, 1.5) };
    Ok(Race::new(Unit::SecondsPerJob, ours)
        .against(adaptive, vec![congestion_limiter(threads)?, tower_resilience(threads)?])
        .against(plain, vec![by_hand(threads)?]))
}

pub(super) fn inline_allocations() -> Result<Race> {
    const JOBS: usize = 10_000;
    let ours = ours(|name, iss, path| {
        Contender::new(name, move |_| {
            path(&iss, JOBS)?;
            let (result, usage) = heap::count(|| path(&iss, JOBS));
            result.map(|()| usage.allocations as f64 / JOBS as f64)
        })
    })?;
    Ok(Race::new(Unit::AllocationsPerJob, ours).at_most(0.0))
}

/// Each thread enters it once for all its jobs, as a task would.
fn runtime() -> Result<Runtime> {
    Ok(Builder::new_multi_thread().enable_time().build()?)
}

fn until_some<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        match attempt() {
            Some(value) => return value,
            None => thread::yield_now(),
        }
    }
}

/// With AIMD, the algorithm of its own example and its cheapest.
fn congestion_limiter(threads: usize) -> Result<Contender> {
    let limiter =
        DefaultLimiter::new(congestion_limiter::limits::Aimd::new_with_initial_limit(LIMIT));
    let runtime = runtime()?;
    Ok(shared_among(threads, "congestion-limiter", move |jobs| {
        runtime.block_on(async {
            for job in 0..jobs {
                let token = limiter.try_acquire().await.context("the limit fell")?;
                black_box(job);
                limiter.release(token, Some(Outcome::Success)).await;
            }
            Ok(())
        })
    }))
}

/// With AIMD, the algorithm of its own example and its cheapest.
fn tower_resilience(threads: usize) -> Result<Contender> {
    let algorithm = tower_resilience_adaptive::Aimd::builder().initial_limit(LIMIT).build()?;
    let echo = tower::service_fn(|job: usize| future::ready(Ok::<_, Infallible>(black_box(job))));
    let service = AdaptiveLimiterLayer::new(algorithm).layer(echo);
    let runtime = runtime()?;
    Ok(shared_among(threads, "tower-resilience-adaptive", move |jobs| {
        let mut service = service.clone();
        runtime.block_on(async {
            for job in 0..jobs {
                black_box(service.ready().await?.call(job).await?);
            }
            Ok(())
        })
    }))
}

fn by_hand(threads: usize) -> Result<Contender> {
    let (semaphore, histogram) = (Semaphore::new(LIMIT), statistics::prometheus_histogram()?);
    Ok(shared_among(threads, "Semaphore, Instant and a histogram", move |jobs| {
        for job in 0..jobs {
            let _permit = until_some(|| semaphore.try_acquire().ok());
            let start = Instant::now();
            black_box(job);
            histogram.observe(start.elapsed().as_secs_f64());
        }
        Ok(())
    }))
}

pub(super) fn crowded_call() -> Result<Race> {
    const THREADS: usize = 8;
    const SLOTS: usize = 2;

    let iss = Manager::new().get_with("crowded", Config::fixed(SLOTS))?;
    let ours = shared_among(THREADS, "call", move |jobs| {
        Ok((0..jobs).try_for_each(|_| iss.call(short_job))?)
    });

    let (semaphore, runtime) = (Semaphore::new(SLOTS), runtime()?);
    let fair = shared_among(THREADS, "tokio Semaphore (fair)", move |jobs| {
        for _ in 0..jobs {
            let _permit = runtime.block_on(semaphore.acquire())?;
            short_job();
        }
        Ok(())
    });

    let semaphore = Arc::new((Mutex::new(SLOTS), Condvar::new()));
    let unfair = shared_among(THREADS, "Mutex and Condvar (unfair)", move |jobs| {
        let (free, freed) = &*semaphore;
        let lock = || free.lock().expect("no job panics");
        for _ in 0..jobs {
            *freed.wait_while(lock(), |free| *free == 0).expect("no job panics") -= 1;
            short_job();
            *lock() += 1;
            freed.notify_one();
        }
        Ok(())
    });

    Ok(Race::new(Unit::SecondsPerJob, vec![ours])
        .against(2.0, vec![fair])
        .against(None, vec![unfair]))
}

fn short_job() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(5) {
        hint::spin_loop();
    }
}
