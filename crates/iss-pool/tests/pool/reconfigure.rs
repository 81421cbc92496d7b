//! Changing a group while it runs.

use std::time::Duration;

use iss_pool::{GroupError, Refusal, ThreadPriority, WorkingGroup};

use crate::support::*;

#[test]
fn a_higher_maximum_starts_waiting_jobs_at_once() {
    let group = group(1, 1);
    let stuck = Latch::occupy(&group, 1);
    (0..3).for_each(|_| group.spawn(stuck.job()).unwrap());
    group.reconfigure(sized(1, 4)).unwrap();
    stuck.await_arrivals(3);
    assert_eq!((group.threads(), group.status().queued), (4, 0));
}

#[test]
fn a_lower_maximum_interrupts_nothing_and_then_holds() {
    let group = sized(0, 8).keep_alive(Duration::MAX).build().unwrap();
    let stuck = Latch::occupy(&group, 8);
    group.reconfigure(sized(0, 2).keep_alive(Duration::MAX)).unwrap();
    assert_eq!(group.status().busy, 8);
    drop(stuck);
    eventually(|| group.threads() == 2);
    let _stuck = Latch::occupy(&group, 2);
    assert!(group.submit(|| ()).unwrap().was_queued());
}

#[test]
fn the_minimum_and_keep_alive_reach_idle_threads() {
    let group = sized(1, 8).keep_alive(Duration::MAX).build().unwrap();
    group.reconfigure(sized(6, 8).keep_alive(Duration::MAX)).unwrap();
    assert_eq!(group.threads(), 6);
    group.reconfigure(sized(2, 8).keep_alive(TICK)).unwrap();
    eventually(|| group.threads() == 2);
    meet(&group, 8);
}

#[test]
fn a_lower_capacity_drops_nothing() {
    let group = group(1, 1);
    let stuck = Latch::occupy(&group, 1);
    (0..5).for_each(|_| group.spawn(|| ()).unwrap());
    group.reconfigure(sized(1, 1).queue_capacity(2)).unwrap();
    assert_eq!(group.spawn(|| ()).unwrap_err().reason(), Refusal::QueueFull);
    drop(stuck);
    drain(&group);
    assert_eq!(group.status().completed, 6);
}

#[test]
fn what_cannot_change_is_named_and_nothing_changes() {
    let original = sized(1, 4).on_thread_start(|| ());
    let group = original.clone().build().unwrap();
    let larger = || original.clone().min_threads(3);
    for (name, settings) in [
        ("name", WorkingGroup::builder("other")),
        ("priority", larger().priority(ThreadPriority::Low)),
        ("stack_size", larger().stack_size(1 << 20)),
        ("on_thread_start", sized(3, 4)),
        ("on_thread_stop", larger().on_thread_stop(|| ())),
    ] {
        for result in [group.check_reconfigure(&settings), group.reconfigure(settings)] {
            assert!(
                matches!(result, Err(GroupError::CannotChange { setting, .. }) if setting == name)
            );
        }
    }
    let contradiction = group.reconfigure(larger().max_threads(2));
    assert!(matches!(contradiction, Err(GroupError::Invalid { .. })));
    group.check_reconfigure(&larger()).unwrap();
    assert_eq!(group.threads(), 1);
}

#[test]
fn a_group_that_is_shut_down_starts_no_threads() {
    let group = group(1, 4);
    drain(&group);
    group.reconfigure(sized(4, 4)).unwrap();
    assert_eq!(group.threads(), 0);
}
