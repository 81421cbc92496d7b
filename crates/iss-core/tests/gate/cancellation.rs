//! Giving up on a job.

use std::sync::Arc;
use std::thread;

use iss_core::{Config, JobError, RequestState};

use crate::support::*;

#[test]
fn cancelling_frees_the_place_and_the_closure_at_once() {
    let iss = instance(Config::fixed(1).queue_capacity(2));
    let _stuck = take_all_slots(&iss);
    let (first, payload) = (iss.submit(|| ()).unwrap(), Arc::new(()));
    for _ in 0..10_000 {
        let held = Arc::clone(&payload);
        let request = iss.submit(move || drop(held)).unwrap();
        assert_eq!(
            (request.position(), request.cancel(), request.cancel()),
            (Some(1), true, false)
        );
        assert_eq!((Arc::strong_count(&payload), request.state()), (1, RequestState::Cancelled));
        assert_eq!((request.position(), request.wait()), (None, Err(JobError::Cancelled)));
    }
    assert_eq!((first.position(), iss.queued()), (Some(0), 1));
}

#[test]
fn positions_stay_right_as_a_long_queue_is_thinned_from_everywhere() {
    let (iss, _, executor) = ByHand::instance(Config::fixed(1));
    let _running = iss.submit(|| ()).unwrap();
    let mut requests: Vec<_> = (0..3000).map(|_| iss.submit(|| ()).unwrap()).collect();
    for step in 0_usize.. {
        if step % 7 == 0 {
            executor.worker().unwrap().run_one();
            drop(requests.remove(0));
        } else if step % 5 == 0 {
            requests.push(iss.submit(|| ()).unwrap());
        } else {
            assert!(requests.remove(step * 7919 % requests.len()).cancel());
        }
        if requests.is_empty() {
            break;
        }
        let probe = step * 31 % requests.len();
        assert_eq!((requests[probe].position(), iss.queued()), (Some(probe), requests.len()));
    }
}

#[test]
fn a_running_job_sees_its_own_cancellation_only() {
    let iss = instance(Config::fixed(2));
    let (inner, other) = (iss.clone(), iss.clone());
    let (go, gone) = crossbeam_channel::bounded::<()>(0);
    let cancelled = iss.submit(move || {
        eventually(|| inner.stop_requested());
        gone.recv().unwrap_err();
    });
    let cancelled = cancelled.unwrap();
    assert!(!cancelled.cancel());
    assert_eq!(iss.submit(move || other.stop_requested()).unwrap().wait(), Ok(false));
    drop(go);
    assert_eq!(cancelled.wait(), Ok(()));
    assert_eq!(iss.call(|| iss.stop_requested()), Ok(false));
}

#[test]
fn a_dropped_request_leaves_its_job_to_run() {
    let (iss, trace) = (instance(Config::fixed(1)), Trace::default());
    iss.pause();
    drop(iss.submit(trace.job(1)));
    iss.resume();
    assert!(iss.wait_idle(LONG));
    assert_eq!(trace.list(), [1]);
}

#[test]
fn a_thousand_waiters_give_up_as_slots_are_granted_and_none_is_lost() {
    let (iss, clock) = virtual_instance(Config::fixed(3));
    let slots = take_all_slots(&iss);
    let (mut requests, mut acquires) = (Vec::new(), Vec::new());
    for number in 0..1000 {
        let job = iss.job().deadline(if number % 3 == 0 { ms(number) } else { LONG });
        if number % 3 == 1 {
            let mut acquire = job.acquire();
            assert!(poll(&mut acquire).is_pending());
            acquires.push(acquire);
        } else {
            requests.push(job.submit(|| ()).unwrap());
        }
    }
    let last = iss.submit(|| "behind them").unwrap();
    thread::scope(|scope| {
        scope.spawn(|| drop(slots));
        scope.spawn(|| drop(acquires));
        scope.spawn(|| (0..1000).for_each(|_| clock.advance(ms(1))));
        requests
            .iter()
            .filter(|request| request.id() % 3 == 0)
            .for_each(|request| _ = request.cancel());
    });
    assert_eq!(last.wait(), Ok("behind them"));
    assert!(iss.wait_idle(LONG));
    let totals = iss.status().totals;
    assert_eq!(totals.succeeded + totals.ignored + totals.cancelled + totals.expired, 1004);
    assert_eq!((iss.running(), iss.queued(), take_all_slots(&iss).len()), (0, 0, 3));
}
