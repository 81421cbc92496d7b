//! One job per target.

use std::thread;
use std::time::Duration;

use iss_pool::TargetError::{Job, NotStarted, Refused, StillRunning};
use iss_pool::{JobError, Refusal};

use crate::support::*;

#[test]
fn every_outcome_comes_in_the_order_of_the_targets() {
    let group = group(0, 4);
    let outcomes = group.broadcast([1, 0, 3], Duration::MAX, |divisor| {
        assert!(divisor != 0, "zero");
        6 / divisor
    });
    assert_eq!(outcomes, [Ok(6), Err(Job(JobError::Panicked("zero".into()))), Ok(2)]);
    assert_eq!(group.broadcast([], Duration::ZERO, |()| ()), []);
}

#[test]
fn the_time_out_tells_running_from_unstarted_and_refused() {
    for timeout in [Duration::ZERO, 5 * TICK] {
        let (group, stuck) = (sized(0, 1).queue_capacity(1).build().unwrap(), Latch::new());
        let wait = stuck.job();
        let outcomes = group.broadcast(0..3, timeout, move |_| wait());
        assert_eq!(outcomes, [StillRunning, NotStarted, Refused(Refusal::QueueFull)].map(Err));
        drop(stuck);
        drain(&group);
        assert_eq!(group.status().completed, 1);
    }
}

#[test]
fn from_inside_a_full_group_it_runs_its_targets_itself() {
    let group = group(1, 1);
    let inner = group.clone();
    let parent = group.submit(move || inner.broadcast(0..3, PATIENCE, |target| 2 * target));
    assert_eq!(outcome(parent.unwrap()).unwrap(), [Ok(0), Ok(2), Ok(4)]);
}

#[test]
fn from_inside_it_checks_the_time_out_between_targets() {
    let (group, timeout) = (group(1, 1), 25 * TICK);
    let inner = group.clone();
    let parent =
        group.submit(move || inner.broadcast(0..3, timeout, move |_| thread::sleep(timeout)));
    assert_eq!(outcome(parent.unwrap()).unwrap()[1..], [Err(NotStarted), Err(NotStarted)]);
}

#[test]
fn from_inside_a_target_that_has_a_thread_can_be_timed_out() {
    let (group, stuck) = (group(0, 3), Latch::new());
    let (inner, wait) = (group.clone(), stuck.job());
    let parent = group.submit(move || inner.broadcast(0..2, TICK, move |_| wait()));
    assert_eq!(outcome(parent.unwrap()).unwrap(), [Err(StillRunning), Err(StillRunning)]);
}
