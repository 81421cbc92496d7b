//! Instances on threads of their own, and on a shared group.

use crossbeam_channel::unbounded;
use iss_core::{Config, Iss};
use iss_pool::{JobError, Refusal, RequestState, WorkingGroup};

use crate::support::*;

/// Instances with these settings, one on each executor. Each has two threads or more.
fn on_each_executor(config: &Config) -> Vec<Iss> {
    vec![
        Iss::builder(config.clone()).build().unwrap(),
        instance(config.clone(), WorkingGroup::builder("own").build_executor().unwrap()),
        instance(config.clone(), group(0, 2)),
        #[cfg(feature = "rayon")]
        instance(config.clone(), crate::rayon_pool::threads(2)),
    ]
}

#[test]
fn with_every_slot_stuck_the_queue_fills_and_jobs_come_back() {
    for iss in on_each_executor(&Config::fixed(2).queue_capacity(5)) {
        let stuck = Latch::new();
        (0..7).for_each(|_| drop(iss.submit(stuck.job()).unwrap()));
        stuck.await_arrivals(2);
        for number in 0..1000 {
            let rejected = iss.submit(move || number).unwrap_err();
            assert_eq!((rejected.reason(), rejected.into_inner()()), (Refusal::QueueFull, number));
        }
        assert_eq!((iss.running(), iss.queued()), (2, 5));
        drop(stuck);
        assert_eq!(iss.shutdown(PATIENCE), Default::default());
        assert_eq!(iss.status().totals.succeeded, 7);
    }
}

#[test]
fn parents_wait_for_their_children_at_a_threshold_of_two() {
    for iss in on_each_executor(&Config::fixed(2)) {
        let send_parent = |_| {
            let inner = iss.clone();
            iss.submit(move || {
                let children: Vec<_> = (0..10).map(|n| inner.submit(move || n).unwrap()).collect();
                children.into_iter().map(|child| child.wait().unwrap()).sum::<u32>()
            })
        };
        let parents: Vec<_> = (0..100).map(send_parent).collect();
        assert!(parents.into_iter().all(|parent| outcome(parent.unwrap()) == Ok(45)));
        assert_eq!(iss.shutdown(PATIENCE), Default::default());
        assert_eq!(iss.status().totals.succeeded, 1100);
    }
}

#[test]
fn on_a_saturated_group_jobs_take_no_slot_and_can_be_cancelled_or_expire() {
    for capacity in [0, 8] {
        let group = sized(1, 1).queue_capacity(capacity).build().unwrap();
        let (iss, stuck) = (instance(Config::fixed(4), group.clone()), Latch::occupy(&group, 1));
        let (kept, cancelled) = (iss.submit(|| 1).unwrap(), iss.submit(|| 2).unwrap());
        assert_eq!((kept.state(), kept.was_queued()), (RequestState::Queued, true));
        assert_eq!((iss.running(), cancelled.cancel()), (0, true));
        let expiring = iss.job().deadline(TICK).submit(|| 3).unwrap();
        assert_eq!(outcome(expiring), Err(JobError::Expired));
        drop(stuck);
        assert_eq!(outcome(kept), Ok(1));
    }
}

#[test]
fn on_a_group_that_is_shut_down_jobs_are_cancelled_or_refused() {
    let group = group(1, 1);
    let (iss, _stuck) = (instance(Config::fixed(4), group.clone()), Latch::occupy(&group, 1));
    let waiting = iss.submit(|| 1).unwrap();
    group.shutdown(TICK);
    assert_eq!(outcome(waiting), Err(JobError::Cancelled));
    let rejected = iss.submit(|| 2).unwrap_err();
    assert_eq!((rejected.reason(), rejected.into_inner()()), (Refusal::ShutDown, 2));
    assert_eq!((iss.call(|| 3), iss.running(), iss.queued()), (Ok(3), 0, 0));
}

#[test]
fn an_instances_shutdown_leaves_a_shared_group_running() {
    let group = group(1, 1);
    let (first, second) =
        (instance(Config::fixed(1), group.clone()), instance(Config::fixed(1), group));
    first.shutdown(PATIENCE);
    assert_eq!(outcome(second.submit(|| 1).unwrap()), Ok(1));
}

#[test]
fn a_busy_instance_does_not_keep_a_shared_group_to_itself() {
    let group = group(1, 1);
    let (stuck, (ran, order)) = (Latch::occupy(&group, 1), unbounded());
    let instances = [(); 2].map(|()| instance(Config::fixed(1), group.clone()));
    for (name, iss) in ["a", "b"].into_iter().zip(&instances) {
        for ran in vec![ran.clone(); 3] {
            drop(iss.submit(move || ran.send(name)).unwrap());
        }
    }
    drop(stuck);
    assert_eq!([(); 6].map(|()| next(&order)), ["a", "b", "a", "b", "a", "b"]);
}

#[test]
fn limits_that_an_instance_overrides_are_warned_of() {
    let (log, own) = (log_of("overridden"), || WorkingGroup::builder("overridden").min_threads(0));
    for (warnings, builder) in
        [own(), own().max_threads(2), own().queue_capacity(2)].into_iter().enumerate()
    {
        builder.build_executor().unwrap();
        assert_eq!(log().len(), warnings);
    }
}
