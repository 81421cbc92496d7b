//! Slots for async work.

use std::task::Poll;

use iss_core::{Config, Verdict};

use crate::support::*;

#[test]
fn acquire_joins_at_its_first_poll_and_is_timed_from_its_grant() {
    let (iss, clock) = virtual_instance(Config::fixed(1));
    let slots = take_all_slots(&iss);
    let mut acquire = iss.acquire();
    assert_eq!(iss.queued(), 0);
    assert!(poll(&mut acquire).is_pending());
    clock.advance(ms(50));
    drop(slots);
    assert_eq!((iss.running(), iss.queued()), (1, 0));
    clock.advance(ms(3));
    let Poll::Ready(Ok(permit)) = poll(&mut acquire) else { panic!("not granted") };
    std::thread::spawn(|| permit.finish(Verdict::Success)).join().unwrap();
    assert_eq!((iss.running(), iss.estimated_execution_time()), (0, Some(ms(3))));
}

#[test]
fn a_dropped_future_passes_on_its_place_or_its_slot() {
    let iss = instance(Config::fixed(1));
    let slots = take_all_slots(&iss);
    let mut acquires = [(); 3].map(|()| iss.acquire());
    assert!(acquires.iter_mut().all(|acquire| poll(acquire).is_pending()));
    let [granted, waiting, mut last] = acquires;
    drop((slots, waiting));
    assert_eq!(last.position(), Some(0));
    drop(granted);
    assert!(matches!(poll(&mut last), Poll::Ready(Ok(_))));
    assert_eq!((iss.running(), iss.estimated_execution_time()), (0, None));
}

#[test]
fn a_future_run_under_a_permit_gives_its_verdict_unless_it_is_dropped() {
    let iss = instance(Config::fixed(1));
    let judge = |&status: &u16| if status == 503 { Verdict::Overloaded } else { Verdict::Success };
    let answered = iss.try_acquire().unwrap().run(async { 503 }, judge);
    assert_eq!(futures_executor::block_on(answered), 503);
    let mut abandoned = Box::pin(iss.try_acquire().unwrap().run(std::future::pending(), judge));
    assert!(poll(&mut abandoned).is_pending());
    drop(abandoned);
    let totals = iss.status().totals;
    assert_eq!((totals.overloaded, totals.abandoned, totals.ignored, iss.running()), (1, 1, 0, 0));
}
