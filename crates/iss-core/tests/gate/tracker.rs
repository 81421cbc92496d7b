//! Requests by key.

use std::sync::{Arc, Barrier};
use std::thread;

use iss_core::{Config, JobError, Refusal, RequestState, Tracker, Verdict};

use crate::support::*;

#[test]
fn a_pending_key_is_joined_and_a_finished_one_runs_anew() {
    let (iss, clock, executor) = ByHand::instance(Config::fixed(1));
    run(&iss, &clock, 1, ms(10), Verdict::Success);
    let (tracker, slots) = (Tracker::new(LONG, 10), take_all_slots(&iss));
    let send = |value: u32| tracker.track("a".to_owned(), || iss.execute(move || value)).unwrap();
    let (first, joined) = (send(1), send(2));
    let found = tracker.get("a").unwrap();
    assert_eq!((found.state(), found.position(), iss.queued()), (RequestState::Queued, Some(0), 1));
    assert_eq!((found.estimated_wait(), found.outcome()), (Some(ms(10)), None));
    drop(slots);
    executor.worker().unwrap().run();
    assert_eq!([&first, &joined, &found].map(|tracked| tracked.outcome()), [Some(&Ok(1)); 3]);
    assert_eq!(send(3).outcome(), Some(&Ok(3)));
    assert_eq!(tracker.get("a").unwrap().outcome(), Some(&Ok(3)));
    assert!(tracker.get("b").is_none());
}

#[test]
fn a_job_that_runs_inline_can_be_joined() {
    let (iss, tracker) = (instance(Config::fixed(2)), Tracker::new(LONG, 10));
    let step = Arc::new(Barrier::new(2));
    let inner = Arc::clone(&step);
    let job = move || (inner.wait(), inner.wait(), "first").2;
    thread::scope(|scope| {
        scope.spawn(|| tracker.track(1, || iss.execute(job)).unwrap());
        step.wait();
        let joined = tracker.track(1, || iss.execute(|| "second")).unwrap();
        assert_eq!(joined.state(), RequestState::Running);
        step.wait();
        assert_eq!(joined.wait(), &Ok("first"));
    });
}

#[test]
fn outcomes_expire_and_are_bounded_but_pending_requests_stay() {
    let ((iss, clock), paused) = (virtual_instance(Config::fixed(1)), instance(Config::fixed(1)));
    let (tracker, payload) = (Tracker::with_clock(ms(100), 3, clock.clone()), Arc::new(()));
    paused.pause();
    let pending = tracker.track(99, || paused.submit(Arc::default)).unwrap();
    for key in 0..10 {
        let held = Arc::clone(&payload);
        tracker.track(key, || iss.execute(move || held)).unwrap();
        clock.advance(ms(10));
    }
    let kept = || (0..100).filter(|key| tracker.get(key).is_some()).collect::<Vec<_>>();
    assert_eq!((kept(), Arc::strong_count(&payload)), (vec![7, 8, 9, 99], 4));
    clock.advance(ms(80));
    assert_eq!((kept(), Arc::strong_count(&payload)), (vec![9, 99], 2));
    assert!(pending.cancel());
    assert_eq!(tracker.get(&99).unwrap().outcome(), Some(&Err(JobError::Cancelled)));
}

#[test]
fn a_rejected_job_leaves_the_book_as_it_was() {
    let (iss, tracker) = (instance(Config::fixed(1)), Tracker::new(LONG, 10));
    tracker.track(2, || iss.execute(|| ())).unwrap();
    iss.shutdown(LONG);
    assert!(tracker.track(2, || iss.submit(|| ())).is_err());
    assert_eq!(tracker.get(&2).unwrap().outcome(), Some(&Ok(())));
    assert_eq!(tracker.track(1, || iss.submit(|| ())).unwrap_err().reason(), Refusal::ShutDown);
    assert!(tracker.get(&1).is_none());
}
