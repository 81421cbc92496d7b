//! The queue's bound.

use std::cell::Cell;
use std::error::Error;
use std::thread;
use std::time::Duration;

use iss_core::{Config, Priority, Refusal, Verdict};

use crate::support::*;

#[test]
fn a_full_queue_hands_the_job_back_with_a_time_to_retry() {
    let (iss, clock) = virtual_instance(Config::fixed(1).queue_capacity(3));
    run(&iss, &clock, 1, ms(10), Verdict::Success);
    let _stuck = take_all_slots(&iss);
    let _accepted: Vec<_> = (0..3).map(|_| iss.submit(|| ()).unwrap()).collect();
    for number in 0..100 {
        let large = [number; 32];
        let rejected = iss.job().label("large").execute(move || large[31]).unwrap_err();
        assert_eq!((rejected.reason(), rejected.retry_after()), (Refusal::QueueFull, Some(ms(40))));
        assert_eq!(rejected.into_inner()(), number);
    }
    assert_eq!(iss.call(|| ()), Err(Refusal::QueueFull));
    assert_eq!(iss.retry_after(Refusal::QueueFull), Some(ms(40)));
    assert_eq!(iss.retry_after(Refusal::ShutDown), None);
    assert_eq!((iss.queued(), iss.status().totals.refused), (3, 101));
}

#[test]
fn a_rejection_is_a_shareable_error_whatever_the_job() {
    let iss = instance(Config::fixed(1).queue_capacity(0));
    assert_eq!(iss.submit(|| 1).unwrap().wait(), Ok(1));
    let (_stuck, not_sync) = (take_all_slots(&iss), Cell::new(0));
    let error: Box<dyn Error + Send + Sync> =
        iss.submit(move || not_sync.get()).unwrap_err().into();
    assert_eq!(error.to_string(), "the job was rejected: the queue is full");
}

#[test]
fn blocked_senders_all_get_in_as_room_comes() {
    for capacity in [0, 2] {
        let iss = instance(Config::fixed(1).queue_capacity(capacity));
        let patiently = || iss.job().wait_for_room(Duration::MAX);
        thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| (0..300).for_each(|_| drop(patiently().submit(|| ()).unwrap())));
                scope.spawn(|| (0..300).for_each(|_| patiently().call(|| ()).unwrap()));
            }
        });
        assert!(iss.wait_idle(LONG));
        assert_eq!(iss.status().totals.succeeded, 1200);
    }
}

#[test]
fn a_blocked_sender_gives_up_at_its_timeout_its_deadline_or_shutdown() {
    let iss = instance(Config::fixed(1).queue_capacity(0));
    let _stuck = take_all_slots(&iss);
    assert_eq!(iss.job().wait_for_room(ms(1)).call(|| ()), Err(Refusal::QueueFull));
    let forever = || iss.job().wait_for_room(Duration::MAX);
    assert_eq!(forever().deadline(ms(1)).call(|| ()), Err(Refusal::Expired));
    thread::scope(|scope| {
        scope.spawn(|| iss.shutdown(Duration::ZERO));
        assert_eq!(forever().call(|| ()), Err(Refusal::ShutDown));
    });
}

#[test]
fn room_goes_to_the_blocked_sender_and_not_to_a_newcomer() {
    for capacity in [0, 1] {
        let iss = instance(Config::fixed(2).maximum_active_workers(1).queue_capacity(capacity));
        let (release, first) = block_a_worker(&iss);
        let in_line = iss.job().priority(Priority::Low).submit(|| ()).ok();
        let (_open, closed) = crossbeam_channel::bounded::<()>(0);
        thread::scope(|scope| {
            let blocks = move || closed.recv().is_ok();
            let sender = scope.spawn(|| iss.job().wait_for_room(Duration::MAX).submit(blocks));
            // The slot that needs no worker is free until the sender stands in its way.
            eventually(|| iss.try_acquire().is_none());
            if let Some(in_line) = in_line {
                assert!(in_line.cancel());
            } else {
                drop(release);
                first.wait().unwrap();
            }
            assert_eq!(iss.submit(|| ()).unwrap_err().reason(), Refusal::QueueFull);
            assert!(sender.join().unwrap().is_ok());
        });
    }
}

#[test]
fn a_blocked_sender_that_gives_up_lets_the_next_one_go() {
    let config = Config::fixed(2).maximum_active_workers(1).queue_capacity(0);
    let (iss, clock) = virtual_instance(config);
    let (_release, _first) = block_a_worker(&iss);
    let forever = || iss.job().wait_for_room(Duration::MAX);
    thread::scope(|scope| {
        let needs_a_worker = scope.spawn(|| forever().deadline(ms(5)).submit(|| ()));
        eventually(|| iss.try_acquire().is_none());
        let needs_a_slot = scope.spawn(|| forever().call(|| ()));
        clock.advance(ms(5));
        assert_eq!(needs_a_worker.join().unwrap().unwrap_err().reason(), Refusal::Expired);
        assert_eq!(needs_a_slot.join().unwrap(), Ok(()));
    });
}
