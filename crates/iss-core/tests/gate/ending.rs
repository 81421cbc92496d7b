//! Pausing, draining, shutting down and dropping.

use std::task::Poll;
use std::thread;
use std::time::Duration;

use iss_core::{Config, JobError, Refusal, RequestState, ShutdownReport};

use crate::support::*;

#[test]
fn a_paused_instance_accepts_jobs_and_starts_them_in_order_on_resuming() {
    let ((iss, _, executor), trace) = (ByHand::instance(Config::fixed(4)), Trace::default());
    iss.pause();
    (0..10).for_each(|number| drop(iss.execute(trace.job(number)).unwrap()));
    assert!(iss.try_acquire().is_none() && executor.worker().is_none());
    assert!(!iss.wait_idle(Duration::ZERO));
    iss.resume();
    executor.worker().unwrap().run();
    assert_eq!(trace.list(), (0..10).collect::<Vec<_>>());
}

#[test]
fn shutdown_ends_a_pause_drains_and_closes_every_clone() {
    let iss = instance(Config::fixed(2));
    iss.pause();
    let requests: Vec<_> = (0..100).map(|_| iss.submit(|| ()).unwrap()).collect();
    assert_eq!(iss.clone().shutdown(LONG), ShutdownReport::default());
    assert!(requests.iter().all(|request| request.state() == RequestState::Finished));

    let rejected = iss.execute(|| 5).unwrap_err();
    assert_eq!((rejected.reason(), rejected.into_inner()()), (Refusal::ShutDown, 5));
    assert_eq!(iss.call(|| ()), Err(Refusal::ShutDown));
    assert!(iss.try_acquire().is_none());
    assert_eq!(iss.shutdown(Duration::ZERO), ShutdownReport::default());
}

#[test]
fn shutdown_cancels_what_is_left_at_its_timeout_while_every_slot_is_stuck() {
    let iss = instance(Config::fixed(1));
    let (release, stuck) = block_a_worker(&iss);
    let (request, mut acquire) = (iss.submit(|| ()).unwrap(), iss.acquire());
    assert!(poll(&mut acquire).is_pending());
    thread::scope(|scope| {
        let caller = scope.spawn(|| iss.call(|| ()));
        eventually(|| iss.queued() == 3);
        assert_eq!(iss.shutdown(ms(1)), ShutdownReport { cancelled: 3, still_running: 1 });
        assert_eq!(caller.join().unwrap(), Err(Refusal::ShutDown));
    });
    assert_eq!(request.try_take().ok(), Some(Err(JobError::Cancelled)));
    assert!(matches!(poll(&mut acquire), Poll::Ready(Err(Refusal::ShutDown))));
    assert_eq!(iss.shutdown(Duration::ZERO), ShutdownReport { cancelled: 0, still_running: 1 });
    drop(release);
    assert_eq!(stuck.wait(), Ok(()));
}

#[test]
fn a_running_job_sees_the_shutdown_and_can_stop_early() {
    let iss = instance(Config::fixed(1));
    let inner = iss.clone();
    let _request = iss.submit(move || eventually(|| inner.stop_requested())).unwrap();
    assert_eq!(iss.shutdown(Duration::MAX), ShutdownReport::default());
}

#[test]
fn shutdown_never_waits_for_the_calling_job() {
    let iss = instance(Config::fixed(1));
    let inner = iss.clone();
    let job = move || (inner.submit(|| "after it").unwrap(), inner.shutdown(Duration::MAX));
    let (behind, report) = iss.submit(job).unwrap().wait().unwrap();
    assert_eq!(report, ShutdownReport { cancelled: 0, still_running: 1 });
    assert_eq!(behind.wait(), Ok("after it"));
}

#[test]
fn two_jobs_that_both_shut_down_do_not_wait_for_each_other() {
    let (iss, both) = (instance(Config::fixed(2)), std::sync::Barrier::new(2));
    let job = || {
        both.wait();
        iss.shutdown(Duration::MAX).cancelled
    };
    thread::scope(|scope| {
        let other = scope.spawn(|| iss.call(job));
        assert_eq!((iss.call(job), other.join().unwrap()), (Ok(0), Ok(0)));
    });
}

#[test]
fn dropping_the_last_handle_ends_a_pause_and_cancels_nothing() {
    let iss = instance(Config::fixed(1));
    let (release, _stuck) = block_a_worker(&iss);
    iss.pause();
    let (request, unpolled) = (iss.submit(|| 3).unwrap(), iss.acquire());
    drop((iss, release));
    assert_eq!(request.wait(), Ok(3));
    assert!(futures_executor::block_on(unpolled).is_ok());
}

#[test]
fn jobs_that_wait_for_the_calling_job_are_cancelled_without_sitting_out_the_timeout() {
    let iss = instance(Config::fixed(1));
    let job = || (iss.submit(|| ()).unwrap(), iss.shutdown(1000 * LONG));
    let (behind, report) = iss.call(job).unwrap();
    assert_eq!((report.cancelled, behind.wait()), (1, Err(JobError::Cancelled)));
}
