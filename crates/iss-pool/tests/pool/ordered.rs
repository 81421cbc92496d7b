//! Jobs in order by key.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossbeam_channel::unbounded;
use iss_pool::{JobError, Ordered, Refusal};

use crate::support::*;

#[test]
fn each_key_keeps_its_order_through_panics_and_cancellations() {
    let group = group(0, 8);
    let ordered = Ordered::new(&group);
    std::thread::scope(|scope| {
        for key in 0..4 {
            let ordered = &ordered;
            scope.spawn(move || {
                let (ran, mut kept, mut last) = (Arc::new(Mutex::new(Vec::new())), vec![], None);
                for number in 0..1000 {
                    let ran = Arc::clone(&ran);
                    let job = move || {
                        ran.try_lock().expect("two jobs of one key overlap").push(number);
                        assert!(number % 400 != 1, "on purpose");
                    };
                    let request = ordered.submit(key, job).unwrap();
                    if !(number % 7 == 3 && request.cancel()) {
                        kept.push(number);
                        last = Some(request);
                    }
                }
                outcome(last.unwrap()).unwrap();
                assert_eq!(*ran.lock().unwrap(), kept);
            });
        }
    });
    drain(&group);
    assert_eq!(ordered.busy_keys(), 0);
}

#[test]
fn a_slow_key_takes_one_thread_and_holds_up_no_other() {
    let (group, stuck) = (group(0, 2), Latch::new());
    let ordered = Ordered::new(&group);
    (0..50).for_each(|_| drop(ordered.submit(0, stuck.job()).unwrap()));
    stuck.await_arrivals(1);
    for key in 1..200 {
        assert_eq!(outcome(ordered.submit(key, move || key).unwrap()), Ok(key));
    }
    eventually(|| ordered.busy_keys() == 1);
    assert_eq!((group.status().busy, group.status().queued), (1, 49));
}

#[test]
fn cancelling_the_first_or_a_later_job_neither_stalls_nor_reorders() {
    let group = group(1, 1);
    let (ordered, stuck, (ran, order)) =
        (Ordered::new(&group), Latch::occupy(&group, 1), unbounded());
    let send = |number| {
        let ran = ran.clone();
        ordered.submit("key", move || ran.send(number)).unwrap()
    };
    let requests: Vec<_> = (0..6).map(send).collect();
    assert!([3, 0, 1, 5].iter().all(|&number| requests[number].cancel()));
    assert_eq!(group.status().queued, 2);
    let _last = send(6);
    drop(stuck);
    drain(&group);
    assert!(order.try_iter().eq([2, 4, 6]));
}

#[test]
fn waiting_jobs_count_against_the_capacity() {
    let (group, stuck) = (sized(0, 4).queue_capacity(1).build().unwrap(), Latch::new());
    let ordered = Ordered::new(&group);
    let _first = ordered.submit("busy", stuck.job()).unwrap();
    let second = ordered.submit("busy", || 2).unwrap();
    let rejected = ordered.submit("busy", || 3).unwrap_err();
    assert_eq!(rejected.reason(), Refusal::QueueFull);
    assert_eq!(outcome(ordered.submit("free", || 4).unwrap()), Ok(4));
    drop(stuck);
    assert_eq!(outcome(second), Ok(2));
    assert_eq!(outcome(ordered.submit("busy", rejected.into_inner()).unwrap()), Ok(3));
}

#[test]
fn waiting_on_ones_own_key_is_an_error_and_on_another_is_not() {
    let group = group(1, 1);
    let (ordered, apart, (ran, runs)) = (Ordered::new(&group), Ordered::new(&group), unbounded());
    let inner = ordered.clone();
    let parent = ordered.submit("own", move || {
        let own = inner.submit("own", move || ran.send(()).unwrap()).unwrap();
        let others = [1, 2].map(|number| inner.submit("other", move || number).unwrap());
        let same_name = apart.submit("own", || 3).unwrap();
        (own.wait(), others.map(|other| other.wait()), same_name.wait())
    });
    assert_eq!(outcome(parent.unwrap()), Ok((Err(JobError::OwnKey), [Ok(1), Ok(2)], Ok(3))));
    next(&runs);
}

#[test]
fn a_long_lane_is_cancelled_without_deep_recursion() {
    let (group, token) = (group(1, 1), Arc::new(()));
    let (ordered, _stuck) = (Ordered::new(&group), Latch::occupy(&group, 1));
    (0..30_000).for_each(|_| drop(ordered.submit("key", holding(&token)).unwrap()));
    assert_eq!(group.shutdown(Duration::ZERO).cancelled, 30_000);
    assert_eq!((Arc::strong_count(&token), ordered.busy_keys()), (1, 0));
    assert_eq!(ordered.submit("key", || ()).unwrap_err().reason(), Refusal::ShutDown);
    assert_eq!(ordered.busy_keys(), 0);
}

#[test]
fn a_lane_drains_after_the_last_handle_is_dropped() {
    let (ordered, stuck) = (Ordered::new(&group(0, 2)), Latch::new());
    let _first = ordered.submit("key", stuck.job()).unwrap();
    let second = ordered.submit("key", || 2).unwrap();
    drop((ordered, stuck));
    assert_eq!(outcome(second), Ok(2));
}
