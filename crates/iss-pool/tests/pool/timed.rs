//! Jobs after a delay.

use std::sync::Arc;
use std::time::{Duration, Instant};

use iss_pool::{JobError, Refusal, RequestState};

use crate::support::*;

#[test]
fn a_job_starts_no_sooner_than_its_delay_and_holds_up_no_other() {
    let group = group(0, 1);
    let (sent, late) = (Instant::now(), group.submit_after(HOUR, || ()).unwrap());
    let soon = group.submit_after(10 * TICK, move || sent.elapsed()).unwrap();
    assert!(outcome(soon).unwrap() >= 10 * TICK);
    assert_eq!(late.state(), RequestState::Queued);
    assert!(late.cancel());
}

#[test]
fn zero_is_at_once_and_the_longest_delay_is_never() {
    let no_queue = sized(0, 1).queue_capacity(0).build().unwrap();
    assert_eq!(outcome(no_queue.submit_after(Duration::ZERO, || 1).unwrap()), Ok(1));

    let group = group(0, 1);
    let never = group.submit_after(Duration::MAX, || ()).unwrap();
    assert_eq!(group.shutdown(Duration::MAX).cancelled, 1);
    assert_eq!(outcome(never), Err(JobError::Cancelled));
}

#[test]
fn a_pending_job_takes_a_place_and_cancelling_frees_it_at_once() {
    let (group, token) = (sized(0, 1).queue_capacity(1).build().unwrap(), Arc::new(()));
    let pending = group.submit_after(HOUR, holding(&token)).unwrap();
    let rejected = group.submit_after(HOUR, || 7).unwrap_err();
    assert_eq!((rejected.reason(), rejected.into_inner()()), (Refusal::QueueFull, 7));
    assert!(pending.cancel());
    assert_eq!((Arc::strong_count(&token), group.status().queued), (1, 0));
    assert_eq!(outcome(group.submit_after(TICK, || 8).unwrap()), Ok(8));
}

#[test]
fn a_shutdown_runs_what_is_due_in_time_and_does_not_wait_for_the_rest() {
    let group = group(0, 1);
    let (soon, late) = (group.submit_after(20 * TICK, || 1), group.submit_after(2 * HOUR, || 2));
    let report = group.shutdown(HOUR);
    assert_eq!((report.cancelled, report.still_running), (1, 0));
    assert_eq!(soon.unwrap().try_take().ok(), Some(Ok(1)));
    assert_eq!(late.unwrap().try_take().ok(), Some(Err(JobError::Cancelled)));
    assert_eq!(group.submit_after(TICK, || ()).unwrap_err().reason(), Refusal::ShutDown);
}

#[test]
fn a_pending_job_outlives_the_last_handle() {
    let request = group(1, 1).submit_after(10 * TICK, || 1).unwrap();
    assert_eq!(outcome(request), Ok(1));
}

#[test]
fn a_parent_on_the_only_thread_can_wait_for_a_timed_child() {
    let group = group(1, 1);
    let inner = group.clone();
    let parent = group.submit(move || inner.submit_after(TICK, || 1).unwrap().wait());
    assert_eq!(outcome(parent.unwrap()), Ok(Ok(1)));
}

#[test]
fn one_that_is_never_due_ends_with_the_last_handle() {
    let token = Arc::new(());
    let never = group(0, 1).submit_after(Duration::MAX, holding(&token)).unwrap();
    assert_eq!((outcome(never), Arc::strong_count(&token)), (Err(JobError::Cancelled), 1));
}
