//! An instance on a work-stealing pool.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use iss_core::{Config, Execution, Iss};
use iss_pool::{JobError, RayonExecutor, RequestState};
use rayon::prelude::*;

use crate::support::*;

pub(crate) fn threads(threads: usize) -> RayonExecutor {
    RayonExecutor::new(rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
}

#[test]
fn a_stolen_piece_is_nested_and_takes_no_slot() {
    let iss = instance(Config::fixed(1), threads(2));
    let (inner, on_two_threads) = (iss.clone(), Barrier::new(2));
    let piece = move || {
        on_two_threads.wait();
        let ran_here = matches!(inner.execute(|| ()), Ok(Execution::Finished(Ok(()))));
        (ran_here, inner.call(|| inner.running()), inner.submit(|| 1).unwrap().wait())
    };
    let both = outcome(iss.submit(move || rayon::join(&piece, &piece)).unwrap()).unwrap();
    assert_eq!(both, ((true, Ok(1), Ok(1)), (true, Ok(1), Ok(1))));
    assert_eq!((iss.running(), iss.queued()), (0, 0));
}

#[test]
fn stealing_never_passes_the_threshold_or_loses_a_job() {
    let (iss, inside) = (instance(Config::fixed(3), threads(4)), Arc::new(AtomicUsize::new(0)));
    let send = |_| {
        let (inner, inside) = (iss.clone(), Arc::clone(&inside));
        iss.submit(move || {
            assert!(inside.fetch_add(1, SeqCst) < 3);
            let sum: u32 = (0..100).into_par_iter().map(|n| inner.call(|| n).unwrap()).sum();
            inside.fetch_sub(1, SeqCst);
            sum
        })
    };
    let requests: Vec<_> = (0..300).map(send).collect();
    assert!(requests.into_iter().all(|request| outcome(request.unwrap()) == Ok(4950)));
    assert_eq!(iss.shutdown(PATIENCE), Default::default());
    assert_eq!(iss.status().totals.succeeded, 300);
}

#[test]
fn with_all_threads_taken_jobs_stay_queued() {
    let (iss, stuck) = (instance(Config::fixed(8), threads(2)), Latch::new());
    (0..2).for_each(|_| drop(iss.submit(stuck.job()).unwrap()));
    stuck.await_arrivals(2);
    let (kept, cancelled) = (iss.submit(|| 1).unwrap(), iss.submit(|| 2).unwrap());
    assert_eq!((kept.state(), iss.running(), cancelled.cancel()), (RequestState::Queued, 2, true));
    drop(stuck);
    assert_eq!(outcome(kept), Ok(1));
}

#[test]
fn a_panic_in_a_piece_is_the_jobs_outcome() {
    let iss = instance(Config::fixed(1), threads(2));
    let job = || (0..10).into_par_iter().for_each(|n| assert!(n != 7, "seven"));
    assert_eq!(outcome(iss.submit(job).unwrap()), Err(JobError::Panicked("seven".into())));
    assert_eq!(outcome(iss.submit(rayon::current_num_threads).unwrap()), Ok(2));
}

#[test]
fn another_pools_threads_are_not_nested() {
    let iss = instance(Config::fixed(1), threads(1));
    let other = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let _busy = iss.try_acquire().unwrap();
    assert!(matches!(other.install(|| iss.execute(|| ())), Ok(Execution::Queued(_))));
}

#[test]
fn the_pools_threads_exit_at_shutdown_and_after_the_last_handle_has_drained() {
    let endings: [fn(Iss) -> Option<Iss>; 2] =
        [|iss| (iss.shutdown(PATIENCE), Some(iss)).1, |_| None];
    for end in endings {
        let (exited, exits) = crossbeam_channel::unbounded();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2);
        let pool = pool.exit_handler(move |_| exited.send(()).unwrap()).build().unwrap();
        let iss = instance(Config::fixed(1), RayonExecutor::new(pool));
        iss.pause();
        let requests: Vec<_> = (0..20).map(|number| iss.submit(move || number).unwrap()).collect();
        let _iss = end(iss);
        assert!(requests.into_iter().map(outcome).eq((0..20).map(Ok)));
        (0..2).for_each(|_| next(&exits));
    }
}
