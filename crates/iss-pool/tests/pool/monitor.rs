//! Reports of slow jobs and stalled queues.

use std::time::Duration;

use iss_core::{Config, Iss, ManualClock};
use iss_pool::{Event, Events, Monitor, MonitorError, WorkingGroup};

use crate::support::*;

fn monitor(limit: Duration) -> Monitor {
    Monitor::new().interval(TICK).slow_job_after(limit).stalled_queue_after(limit)
}

#[track_caller]
fn assert_quiet(events: &Events) {
    assert_eq!(events.recv_timeout(25 * TICK).ok(), None);
}

#[test]
fn an_instances_jobs_are_reported_once_each_by_its_own_clock() {
    let (log, clock, stuck) = (log_of("watched"), ManualClock::new(), Latch::new());
    let iss = Iss::builder(Config::fixed(1)).name("watched").clock(clock.clone()).build().unwrap();
    let (events, _watch) = (iss.events(8), monitor(TICK).watch(&iss).unwrap());
    let (caller, job) = (iss.clone(), stuck.job());
    let caller = move || caller.job().label("pdf").call(job);
    std::thread::Builder::new().name("caller".into()).spawn(caller).unwrap();
    stuck.await_arrivals(1);
    let waiting = iss.job().label("next").submit(|| ()).unwrap();
    assert_quiet(&events);

    clock.advance(HOUR);
    let (Event::SlowJob(slow), Event::StalledQueue(head)) = (next(&events), next(&events)) else {
        panic!("the running job comes first");
    };
    assert_eq!((slow.label.as_deref(), slow.thread.as_deref()), (Some("pdf"), Some("caller")));
    assert_eq!((slow.age, head.age, head.id), (HOUR, HOUR, waiting.id()));
    clock.advance(HOUR);
    assert_quiet(&events);
    assert_eq!(
        log(),
        [
            "watched: job 1 (\"pdf\") has run for 3600.0s on thread \"caller\"",
            "watched: the queue's head, job 2 (\"next\"), has waited 3600.0s"
        ]
    );
}

#[test]
fn a_groups_jobs_are_aged_by_the_monitor() {
    let (group, limit) = (WorkingGroup::builder("aged").max_threads(1).build().unwrap(), 5 * TICK);
    let (_stuck, events) = (Latch::occupy(&group, 1), group.events(8));
    let _timed = group.submit_after(HOUR, || ()).unwrap();
    let _watch = monitor(limit).watch(&group).unwrap();
    let Event::SlowJob(slow) = next(&events) else { panic!("not a slow job") };
    assert!(slow.age >= limit && slow.thread.as_deref() == Some("aged-1"), "{slow:?}");
    assert_quiet(&events);

    let waiting = group.submit(|| ()).unwrap();
    let Event::StalledQueue(head) = next(&events) else { panic!("not a stalled queue") };
    assert!(head.age >= limit && head.id == waiting.id(), "{head:?}");
    assert_quiet(&events);
}

#[test]
fn a_queue_that_recovers_is_reported_when_it_stalls_again() {
    let clock = ManualClock::new();
    let iss = Iss::builder(Config::fixed(1)).clock(clock.clone()).build().unwrap();
    let events = iss.events(8);
    let _watch = monitor(HOUR).watch(&iss).unwrap();
    for _ in 0..2 {
        let busy = iss.try_acquire().unwrap();
        let waiting = iss.submit(|| ()).unwrap();
        clock.advance(HOUR);
        let reports = [next(&events), next(&events)];
        assert!(matches!(reports, [Event::SlowJob(_), Event::StalledQueue(_)]), "{reports:?}");
        drop(busy);
        outcome(waiting).unwrap();
        // A look that finds this permit slow also finds the queue empty.
        let _marker = iss.try_acquire().unwrap();
        clock.advance(HOUR);
        assert!(matches!(next(&events), Event::SlowJob(_)));
    }
}

#[test]
fn endless_limits_and_dropped_watches_report_nothing() {
    let group = group(1, 1);
    let events = group.events(8);
    let _never_late = monitor(Duration::MAX).watch(&group).unwrap();
    let _never_looks = monitor(Duration::ZERO).interval(Duration::MAX).watch(&group).unwrap();
    drop(monitor(5 * TICK).watch(&group).unwrap());
    let _stuck = Latch::occupy(&group, 1);
    group.spawn(|| ()).unwrap();
    assert_quiet(&events);
    let refused = Monitor::new().interval(Duration::ZERO).watch(&group);
    assert!(matches!(refused, Err(MonitorError::ZeroInterval)));
}

#[test]
fn a_watch_does_not_keep_a_group_alive() {
    let group = group(1, 1);
    let (events, _watch) = (group.events(1), monitor(HOUR).watch(&group).unwrap());
    drop(group);
    assert!(events.recv_timeout(PATIENCE).unwrap_err().is_disconnected());
}
