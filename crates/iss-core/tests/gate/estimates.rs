//! Estimated waits, against the waits that really follow in virtual time.

use std::time::Duration;

use iss_core::{Config, Priority, Verdict};

use crate::support::*;

#[track_caller]
fn assert_close(estimate: Option<Duration>, truth: Duration, job: Duration) {
    let estimate = estimate.unwrap();
    assert!(estimate.abs_diff(truth) <= job + truth / 10, "{estimate:?} for {truth:?}");
}

#[test]
fn with_equal_jobs_it_is_within_one_job_and_a_tenth() {
    for (threshold, workers) in [(1, 1), (4, 4), (8, 2), (30, 30)] {
        let (iss, clock, _executor) =
            ByHand::instance(Config::fixed(threshold).maximum_active_workers(workers));
        run(&iss, &clock, 1, ms(100), Verdict::Success);
        clock.advance(LONG);
        let requests: Vec<_> = (0..200).map(|_| iss.submit(|| ()).unwrap()).collect();
        clock.advance(ms(40));
        for (number, request) in requests.iter().enumerate() {
            let start = ms(100) * (number / workers) as u32;
            assert_close(request.estimated_wait(), start.saturating_sub(ms(40)), ms(100));
            assert_close(request.estimated_completion(), start + ms(60), ms(100));
        }
        assert_close(iss.estimated_wait(), ms(100) * (200 / workers) as u32 - ms(40), ms(100));
    }
}

#[test]
fn there_is_none_without_history_or_while_paused() {
    let (iss, clock) = virtual_instance(Config::fixed(1));
    assert_eq!(
        (iss.estimated_wait(), iss.estimated_execution_time()),
        (Some(Duration::ZERO), None)
    );
    let permit = iss.try_acquire().unwrap();
    let request = iss.submit(|| ()).unwrap();
    assert_eq!([iss.estimated_wait(), request.estimated_wait()], [None; 2]);
    iss.pause();
    clock.advance(ms(10));
    permit.finish(Verdict::Success);
    assert_eq!(
        [iss.estimated_wait(), request.estimated_wait(), request.estimated_completion()],
        [None; 3]
    );
    assert!(request.cancel());
}

#[test]
fn it_counts_higher_priorities_and_a_lowered_threshold() {
    let (iss, clock, _executor) = ByHand::instance(Config::fixed(3));
    run(&iss, &clock, 1, ms(90), Verdict::Success);
    let _slots = take_all_slots(&iss);
    let normal = iss.submit(|| ()).unwrap();
    let high = iss.job().priority(Priority::High).submit(|| ()).unwrap();
    assert_eq!((high.estimated_wait(), normal.estimated_wait()), (Some(ms(30)), Some(ms(60))));
    iss.pin(1).unwrap();
    // The three that run must all end first, which takes one job's time, not three.
    assert_close(high.estimated_wait(), ms(90), ms(90));
    assert_close(normal.estimated_wait(), ms(180), ms(90));
}

#[test]
fn it_grows_while_every_slot_is_stuck() {
    let (iss, clock, _executor) = ByHand::instance(Config::fixed(2));
    run(&iss, &clock, 1, ms(10), Verdict::Success);
    let _stuck = take_all_slots(&iss);
    let request = iss.submit(|| ()).unwrap();
    for seconds in 1..5 {
        clock.advance(ms(1000));
        assert!(request.estimated_wait().unwrap() > ms(900) * seconds);
        assert!(iss.estimated_wait() > request.estimated_wait());
    }
}

#[test]
fn it_counts_the_threads_that_the_executor_really_gives() {
    let (iss, clock, executor) = ByHand::instance(Config::fixed(20));
    run(&iss, &clock, 1, ms(100), Verdict::Success);
    executor.answer(Ok(iss_core::executor::Start::Later));
    let requests: Vec<_> = (0..60).map(|_| iss.submit(|| ()).unwrap()).collect();
    assert_close(requests[59].estimated_wait(), ms(5900), ms(100));
}
