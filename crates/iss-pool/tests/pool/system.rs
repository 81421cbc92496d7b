//! What Linux says of a group's threads, and what it refuses them.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::{env, thread};

use iss_pool::{Accepter, GroupError, Monitor, ThreadPriority, WorkingGroup};
use rustix::process::{Pid, Resource, Rlimit, getpriority_process, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, capabilities, gettid, set_capabilities};

use crate::support::*;

/// Runs the calling test in a process of its own, since limits are the whole process's.
fn alone(test: fn()) {
    if env::var_os("ISS_TEST_ALONE").is_some() {
        return test();
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env("ISS_TEST_ALONE", "1");
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{output:?}");
}

/// Returns what puts the old limit back.
fn limit(resource: Resource, current: u64) -> impl FnOnce() {
    let old = getrlimit(resource);
    setrlimit(resource, Rlimit { current: Some(current), ..old }).unwrap();
    move || setrlimit(resource, old).unwrap()
}

fn status_number(path: &str, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{path}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

fn thread_count() -> u64 {
    status_number("self", "Threads:")
}

fn niceness() -> i32 {
    getpriority_process(None).unwrap()
}

fn niceness_in(group: &WorkingGroup) -> i32 {
    outcome(group.submit(niceness).unwrap()).unwrap()
}

#[test]
fn a_low_group_is_nice_and_does_not_pass_that_on() {
    let low = sized(0, 1).priority(ThreadPriority::Low).build().unwrap();
    assert_eq!(niceness_in(&low), 19);
    let (at_once, timed) = (group(0, 1), group(0, 1));
    let from_low =
        low.submit(move || (at_once.submit(niceness), timed.submit_after(TICK, niceness)));
    let (at_once, timed) = outcome(from_low.unwrap()).unwrap();
    assert_eq!(outcome(at_once.unwrap()), Ok(niceness()));
    assert_eq!(outcome(timed.unwrap()), Ok(niceness()));
}

#[test]
fn a_high_priority_is_had_or_the_build_names_the_privilege() {
    alone(|| {
        let high = || WorkingGroup::builder("high").min_threads(0).priority(ThreadPriority::High);
        if let Ok(privileged) = high().build() {
            assert!(niceness_in(&privileged) < 0);
        }
        let mut sets = capabilities(None).unwrap();
        sets.effective.remove(CapabilitySet::SYS_NICE);
        set_capabilities(None, sets).unwrap();
        let _restore = limit(Resource::Nice, 0);
        assert_eq!(high().resolve().unwrap().priority, ThreadPriority::High);
        for error in [high().build().err(), high().build_executor().err()] {
            let error = error.unwrap();
            assert!(matches!(error, GroupError::PriorityRefused { .. }));
            assert!(error.to_string().contains("CAP_SYS_NICE"), "{error}");
        }
    });
}

#[test]
fn a_refused_thread_loses_no_job_with_threads_alive_or_none() {
    alone(|| {
        const STACK: u64 = 1 << 30;
        let with_minimum = |min| sized(min, 4).stack_size(STACK as usize).build().unwrap();
        let (one, none) = (with_minimum(1), with_minimum(0));
        let stuck = Latch::occupy(&one, 1);
        let restore = limit(Resource::As, 1024 * status_number("self", "VmSize:") + STACK * 3 / 4);

        let behind: Vec<_> = (0..10).map(|number| one.submit(move || number).unwrap()).collect();
        let stranded = none.submit(|| "ran").unwrap();
        assert_eq!((one.status().queued, none.status().queued), (10, 1));
        drop(stuck);
        assert!(behind.into_iter().map(outcome).eq((0..10).map(Ok)));
        assert_eq!((one.status().peak, none.status().peak), (1, 0));

        restore();
        assert_eq!(outcome(stranded), Ok("ran"));
        meet(&one, 4);
    });
}

#[test]
fn an_accepter_outlasts_a_want_of_descriptors() {
    alone(|| {
        let log = log_of("test");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let _restore = limit(Resource::Nofile, 64);
        let hoard: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();

        let greet = |mut stream: TcpStream| stream.write_all(b"hello").unwrap();
        let accepter = Accepter::tcp(listener).start(&group(1, 1), greet).unwrap();
        eventually(|| !log().is_empty());
        assert!(log()[0].contains("cannot accept a connection"));
        drop(hoard);
        client.set_read_timeout(Some(PATIENCE)).unwrap();
        client.read_exact(&mut [0; 5]).unwrap();
        assert!(accepter.stop().is_none());
    });
}

#[test]
fn an_idle_thread_is_never_woken() {
    let group = sized(1, 1).keep_alive(TICK).build().unwrap();
    assert_falls_asleep(outcome(group.submit(gettid).unwrap()).unwrap());
}

#[test]
fn an_idle_accepter_is_never_woken_and_still_stops() {
    let group = sized(1, 1).queue_capacity(0).build().unwrap();
    let (_stuck, (refused, refusals)) = (Latch::occupy(&group, 1), crossbeam_channel::unbounded());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let _client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let accepter = Accepter::tcp(listener).on_refusal(move |_| refused.send(gettid()).unwrap());
    let accepter = accepter.start(&group, drop).unwrap();
    assert_falls_asleep(next(&refusals));
    assert!(accepter.stop().is_none());
}

fn assert_falls_asleep(thread: Pid) {
    let task = format!("self/task/{}", thread.as_raw_pid());
    let is_asleep =
        || fs::read_to_string(format!("/proc/{task}/status")).unwrap().contains("(sleeping)");
    let wakes = || status_number(&task, "voluntary_ctxt_switches:");
    eventually(|| {
        let before = (is_asleep(), wakes());
        thread::sleep(150 * TICK);
        before == (true, wakes()) && is_asleep()
    });
}

#[test]
fn pending_timed_jobs_take_no_threads_and_a_shutdown_leaves_none() {
    alone(|| {
        let before = thread_count();
        let group = sized(0, 4).priority(ThreadPriority::Low).build().unwrap();
        (0..100_000).for_each(|_| drop(group.submit_after(HOUR, || ()).unwrap()));
        assert_eq!(group.status().queued, 100_000);
        eventually(|| thread_count() == before + 1);
        assert_eq!(group.shutdown(PATIENCE).cancelled, 100_000);
        eventually(|| thread_count() == before);
    });
}

/// The timer's thread lives for as long as any alarm is set.
#[test]
fn cancelled_jobs_and_a_dropped_watch_leave_no_alarm() {
    alone(|| {
        let (before, group) = (thread_count(), group(0, 1));
        let (once, often) = (group.submit_after(HOUR, || ()), group.repeat(HOUR, || ()));
        let watch = Monitor::new().interval(HOUR).watch(&group).unwrap();
        assert_eq!(thread_count(), before + 1);
        assert!(once.unwrap().cancel());
        often.unwrap().cancel();
        drop(watch);
        eventually(|| thread_count() == before);
    });
}
