//! A group's queue: order, capacity, nesting and ending.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use crossbeam_channel::unbounded;
use iss_pool::{Event, JobError, Refusal};

use crate::support::*;

#[test]
fn jobs_start_in_order_and_a_panic_stops_none() {
    let log = log_of("fifo");
    let group = iss_pool::WorkingGroup::builder("fifo").max_threads(1).build().unwrap();
    let (started, order) = unbounded();
    for number in 0..100 {
        let started = started.clone();
        let job = move || {
            started.send(number).unwrap();
            assert!(number != 50, "on purpose");
        };
        group.spawn(job).unwrap();
    }
    drain(&group);
    assert!(order.try_iter().eq(0..100));
    assert_eq!(log(), ["fifo: a job panicked: \"on purpose\""]);
}

#[test]
fn a_full_queue_hands_the_job_back_and_says_so() {
    for capacity in [0, 3] {
        let group = sized(0, 2).queue_capacity(capacity).build().unwrap();
        let (events, _stuck) = (group.events(1), Latch::occupy(&group, 2));
        (0..capacity).for_each(|_| group.spawn(|| ()).unwrap());
        for number in 0..1000 {
            let rejected = group.submit(move || number).unwrap_err();
            assert_eq!((rejected.reason(), rejected.into_inner()()), (Refusal::QueueFull, number));
        }
        assert_eq!(group.status().queued, capacity);
        assert_eq!((next(&events), events.missed()), (Event::Refused(Refusal::QueueFull), 999));
    }
}

#[test]
fn parents_wait_for_their_children_in_a_group_of_two() {
    let group = group(2, 2);
    let runs: Arc<Vec<_>> = Arc::new((0..1000).map(|_| AtomicUsize::new(0)).collect());
    let send_parent = |parent: usize| {
        let (inner, runs) = (group.clone(), Arc::clone(&runs));
        group.submit(move || {
            let send_child = |child: usize| {
                let runs = Arc::clone(&runs);
                inner.submit(move || runs[10 * parent + child].fetch_add(1, SeqCst)).unwrap()
            };
            let children: Vec<_> = (0..10).map(send_child).collect();
            children.into_iter().all(|child| child.wait().is_ok())
        })
    };
    let parents: Vec<_> = (0..100).map(send_parent).collect();
    assert!(parents.into_iter().all(|parent| outcome(parent.unwrap()) == Ok(true)));
    assert!(runs.iter().all(|runs| runs.load(SeqCst) == 1));
    assert_eq!(group.status().peak, 2);
}

#[test]
fn a_shutdown_cancels_what_is_queued_at_its_time_out() {
    let group = group(1, 1);
    let stuck = Latch::occupy(&group, 1);
    let waiting = group.submit(|| ()).unwrap();
    let report = group.shutdown(Duration::ZERO);
    assert_eq!((report.cancelled, report.still_running), (1, 1));
    assert_eq!(outcome(waiting), Err(JobError::Cancelled));
    assert_eq!(group.spawn(|| ()).unwrap_err().reason(), Refusal::ShutDown);
    drop(stuck);
    drain(&group);
}

#[test]
fn dropping_the_last_handle_drains_and_then_the_threads_exit() {
    let (stopped, stops) = unbounded();
    let group = sized(2, 2).on_thread_stop(move || stopped.send(()).unwrap()).build().unwrap();
    let stuck = Latch::occupy(&group, 2);
    let waiting = group.submit(|| 1).unwrap();
    drop((group, stuck));
    assert_eq!(outcome(waiting), Ok(1));
    next(&stops);
    next(&stops);
}

#[test]
fn a_running_job_hears_of_its_cancellation_and_of_a_shutdown() {
    let group = group(2, 2);
    let send = || {
        let (inner, (started, start)) = (group.clone(), unbounded());
        let request = group.submit(move || {
            started.send(inner.stop_requested()).unwrap();
            eventually(|| inner.stop_requested());
        });
        assert!(!next(&start));
        request.unwrap()
    };
    let (first, second) = (send(), send());
    assert!(!first.cancel());
    assert_eq!(outcome(first), Ok(()));
    let second = second.try_take().unwrap_err();
    drain(&group);
    assert_eq!(outcome(second), Ok(()));
}
