//! Reports of slow jobs and stalled queues.

use std::time::{Duration, Instant};

use iss_core::{Config, Iss, ManualClock};
use iss_pool::{Event, Events, Monitor, MonitorError, Ordered, WorkingGroup};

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
    eventually(|| log().len() >= 2);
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
fn a_groups_queue_that_is_long_but_moving_is_reported() {
    let (group, limit) = (group(1, 1), 100 * TICK);
    let (events, (step, steps)) = (group.events(8), crossbeam_channel::bounded(0));
    for _ in 0..2000 {
        let steps = steps.clone();
        group.spawn(move || steps.recv().unwrap_or(())).unwrap();
    }
    let _watch = monitor(limit).slow_job_after(HOUR).watch(&group).unwrap();
    let step_and_listen = |_| {
        step.send(()).unwrap();
        events.recv_timeout(TICK).ok()
    };
    let report = (0..2000).find_map(step_and_listen);
    assert!(matches!(&report, Some(Event::StalledQueue(head)) if head.age >= limit), "{report:?}");
}

#[test]
fn time_spent_waiting_for_a_key_is_not_time_in_the_queue() {
    let (group, first, second) = (group(1, 1), Latch::new(), Latch::new());
    let (ordered, events) = (Ordered::new(&group), group.events(8));
    let _first = ordered.submit("key", first.job()).unwrap();
    first.await_arrivals(1);
    let _keyed = ordered.submit("key", || ()).unwrap();
    let _watch = monitor(TICK).slow_job_after(HOUR).watch(&group).unwrap();
    assert_quiet(&events);

    let joined = Instant::now();
    group.spawn(second.job()).unwrap();
    drop(first);
    let Event::StalledQueue(head) = next(&events) else { panic!("not a stalled queue") };
    assert!(head.age <= joined.elapsed(), "{head:?}");
}

#[test]
fn a_logger_that_blocks_holds_up_neither_the_event_nor_the_timer() {
    let (log, clog) = (log_of("clogged"), CLOG.lock().unwrap());
    let group = WorkingGroup::builder("clogged").max_threads(2).build().unwrap();
    let (_stuck, events) = (Latch::occupy(&group, 1), group.events(8));
    let _watch = monitor(TICK).watch(&group).unwrap();
    assert!(matches!(next(&events), Event::SlowJob(_)));
    assert_eq!(outcome(group.submit_after(TICK, || 7).unwrap()), Ok(7));
    drop(clog);
    eventually(|| !log().is_empty());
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
