//! Growing and shrinking.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use iss_pool::{GroupError, WorkingGroup};

use crate::support::*;

#[test]
fn it_grows_to_its_maximum_before_any_job_waits() {
    let group = group(4, 32);
    assert_eq!(group.threads(), 4);
    meet(&group, 32);
    assert_eq!((group.threads(), group.status().peak), (32, 32));
    drain(&group);
    assert_eq!(group.threads(), 0);
}

/// Were threads to retire one `keep_alive` after another, this would outlast the test's patience.
#[test]
fn a_trickle_lets_a_burst_of_threads_retire_together() {
    let group = sized(4, 64).keep_alive(PATIENCE / 50).build().unwrap();
    meet(&group, 64);
    eventually(|| outcome(group.submit(|| ()).unwrap()).is_ok() && group.threads() <= 4);
    assert_eq!((group.threads(), group.status().peak), (4, 64));
    drain(&group);
}

#[test]
fn a_minimum_of_zero_strands_nothing() {
    let group = sized(0, 1).keep_alive(Duration::ZERO).build().unwrap();
    for number in 0..500 {
        assert_eq!(outcome(group.submit(move || number).unwrap()), Ok(number));
    }
    eventually(|| group.threads() == 0);
    assert_eq!(group.status().peak, 1);
}

#[test]
fn an_endless_keep_alive_keeps_the_same_threads() {
    for keep_alive in [Duration::MAX, Duration::MAX - TICK] {
        let group = sized(0, 1).keep_alive(keep_alive).build().unwrap();
        let thread_id = |_| outcome(group.submit(|| thread::current().id()).unwrap()).unwrap();
        assert_eq!((0..50).map(thread_id).collect::<HashSet<_>>().len(), 1);
        assert_eq!(group.shutdown(Duration::MAX).still_running, 0);
        assert_eq!(group.threads(), 0);
    }
}

#[test]
fn status_counts_threads_and_jobs() {
    let group = group(3, 3);
    let counts = || {
        let status = group.status();
        (status.threads, status.busy, status.idle, status.queued, status.completed, status.peak)
    };
    let first = Latch::occupy(&group, 2);
    assert_eq!(counts(), (3, 2, 1, 0, 0, 3));
    let second = Latch::occupy(&group, 1);
    group.spawn(|| ()).unwrap();
    assert_eq!(counts(), (3, 3, 0, 1, 0, 3));
    drop((first, second));
    drain(&group);
    assert_eq!(counts(), (0, 0, 0, 0, 4, 3));
}

#[test]
fn an_unset_number_gives_way_and_two_set_ones_must_agree() {
    assert_eq!(WorkingGroup::builder("small").max_threads(2).build().unwrap().threads(), 2);
    assert_eq!(WorkingGroup::builder("large").min_threads(100).resolve().unwrap().max_threads, 100);
    assert!(matches!(sized(0, 0).build(), Err(GroupError::Invalid { .. })));
    let error = sized(3, 2).build().unwrap_err().to_string();
    assert!(error.contains("`min_threads` = 3 contradicts `max_threads` = 2"), "{error}");
}

#[test]
fn a_minimum_has_a_limit_and_a_maximum_none() {
    assert!(sized(10_000, 10_000).resolve().is_ok());
    let huge = |threads| WorkingGroup::builder("test").min_threads(threads);
    let errors = [
        huge(10_001).build().err(),
        huge(100_000_000).build_executor().err(),
        group(0, 1).reconfigure(huge(usize::MAX)).err(),
    ];
    for error in errors.map(|error| error.unwrap().to_string()) {
        assert!(error.contains("min_threads") && error.contains("at most 10000"), "{error}");
    }
    meet(&group(0, usize::MAX), 3);
}
