//! Jobs that use their own instance.

use std::thread;

use iss_core::{Config, Execution, JobError, Refusal, Verdict};

use crate::support::*;

#[test]
fn nested_calls_run_on_the_parents_slot_with_no_count_or_sample() {
    let (iss, other) = (instance(Config::fixed(1)), instance(Config::fixed(1)));
    let nested = || {
        let inner = iss.clone();
        assert!(matches!(iss.execute(move || inner.running()), Ok(Execution::Finished(Ok(1)))));
        other.call(|| iss.call(|| (iss.running(), other.running())))
    };
    assert_eq!(iss.call(nested), Ok(Ok(Ok((1, 1)))));
    assert_eq!(iss.status().totals.succeeded, 1);
}

#[test]
fn parents_that_wait_for_their_children_all_finish() {
    for config in [Config::fixed(2), Config::fixed(4).maximum_active_workers(1)] {
        let (iss, trace) = (instance(config), Trace::default());
        let parent = |number: usize| {
            let (inner, trace) = (iss.clone(), trace.clone());
            iss.submit(move || {
                let child = |child| inner.submit(trace.job(10 * number + child)).unwrap();
                let children: Vec<_> = (0..10).map(child).collect();
                children.into_iter().for_each(|child| child.wait().unwrap());
            })
        };
        for request in (0..100).map(parent).collect::<Vec<_>>() {
            assert_eq!(request.unwrap().wait_timeout(LONG).ok(), Some(Ok(())));
        }
        let mut ran = trace.list();
        ran.sort_unstable();
        assert_eq!(ran, (0..1000).collect::<Vec<_>>());
    }
}

#[test]
fn waiting_runs_the_jobs_own_child_and_no_other() {
    let (iss, trace) = (instance(Config::fixed(2)), Trace::default());
    let (release, _stuck) = block_a_worker(&iss);
    let here = thread::current().id();
    let parent = || {
        let sent =
            thread::scope(|scope| scope.spawn(|| iss.submit(|| thread::current().id())).join());
        let _sibling = iss.submit(trace.job(1)).unwrap();
        assert_eq!(iss.submit(|| thread::current().id()).unwrap().wait(), Ok(here));
        assert_eq!((trace.list(), iss.queued()), (vec![], 2));
        drop(release);
        assert_ne!(sent.unwrap().unwrap().wait(), Ok(here));
    };
    iss.call(parent).unwrap();
}

#[test]
fn a_child_that_has_a_slot_but_no_thread_yet_is_run_too() {
    let (iss, _, _executor) = ByHand::instance(Config::fixed(2));
    let child = || {
        let inner = iss.clone();
        iss.submit(move || inner.running()).unwrap().wait()
    };
    assert_eq!(iss.call(child), Ok(Ok(1)));
}

#[test]
fn under_always_queue_a_nested_execute_queues_and_wait_runs_it() {
    let iss = instance(Config::default().asynchronicity_threshold(0));
    let inner = iss.clone();
    let parent = move || match inner.execute(|| 5).unwrap() {
        Execution::Queued(child) => child.wait_timeout(ms(1)).unwrap_err().wait(),
        Execution::Finished(_) => panic!("it did not queue"),
    };
    assert_eq!(iss.execute(parent).unwrap().wait(), Ok(Ok(5)));
}

#[test]
fn an_expired_child_is_not_run() {
    let (iss, clock) = virtual_instance(Config::fixed(1));
    let parent = || {
        let child = iss.job().deadline(ms(1)).submit(|| ()).unwrap();
        clock.advance(ms(1));
        child.wait()
    };
    assert_eq!(iss.call(parent), Ok(Err(JobError::Expired)));
}

#[test]
fn a_permit_is_not_reentrant() {
    let iss = instance(Config::fixed(1).queue_capacity(0));
    let permit = iss.try_acquire().unwrap();
    assert_eq!(iss.call(|| ()), Err(Refusal::QueueFull));
    permit.finish(Verdict::Success);
}
