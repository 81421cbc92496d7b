//! Names, stacks and hooks.

use std::hint::black_box;
use std::thread;

use crossbeam_channel::unbounded;
use iss_core::Config;
use iss_pool::{GroupError, JobError, Ordered, Refusal, WorkingGroup};

use crate::support::*;

/// No system has this much address space for one stack.
const IMPOSSIBLE_STACK: usize = usize::MAX / 4;

fn thread_name() -> String {
    thread::current().name().unwrap().to_owned()
}

#[test]
fn hooks_run_on_the_named_thread_around_its_jobs() {
    let (note, notes) = unbounded();
    let noting = |what: &'static str| {
        let note = note.clone();
        move || note.send(format!("{what} {}", thread_name())).unwrap()
    };
    let builder = WorkingGroup::builder("no\0tify").max_threads(1);
    let group = builder.on_thread_start(noting("start")).on_thread_stop(noting("stop"));
    let group = group.build().unwrap();
    group.spawn(noting("job")).unwrap();
    drain(&group);
    assert!(notes.try_iter().eq(["start notify-1", "job notify-1", "stop notify-1"]));
}

#[test]
fn a_panic_in_a_hook_is_logged_and_loses_no_job() {
    let log = log_of("hooks");
    let builder = WorkingGroup::builder("hooks").min_threads(1).max_threads(2);
    let group = builder.on_thread_start(|| panic!("in")).on_thread_stop(|| panic!("out"));
    let group = group.build().unwrap();
    meet(&group, 2);
    drain(&group);
    let count = |what| log().iter().filter(|line| line.contains(what)).count();
    assert_eq!((count("start hook panicked"), count("stop hook panicked")), (2, 2));
}

#[test]
fn a_larger_stack_holds_what_the_default_would_not() {
    let group = sized(0, 1).stack_size(64 << 20).build().unwrap();
    let request = group.submit(|| black_box(&[black_box(1_u8); 8 << 20]).len()).unwrap();
    assert_eq!(outcome(request), Ok(8 << 20));
}

#[test]
fn a_refused_thread_for_the_minimum_fails_the_build() {
    for bytes in [IMPOSSIBLE_STACK, usize::MAX] {
        let built = sized(1, 2).stack_size(bytes).build();
        assert!(matches!(built, Err(GroupError::NoThread { .. })), "{built:?}");
    }
}

#[test]
fn with_no_thread_to_be_had_a_job_is_kept_until_it_reaches_a_final_state() {
    let settings = || WorkingGroup::builder("none").min_threads(0).stack_size(IMPOSSIBLE_STACK);
    let group = settings().build().unwrap();
    let ordered = Ordered::new(&group);
    let requests = [group.submit(|| ()).unwrap(), ordered.submit(1, || ()).unwrap()];
    assert_eq!((group.threads(), group.status().peak, group.status().queued), (0, 0, 2));
    assert_eq!(group.shutdown(10 * TICK).cancelled, 2);
    for request in requests {
        assert_eq!(outcome(request), Err(JobError::Cancelled));
    }

    let iss = instance(Config::fixed(2), settings().build_executor().unwrap());
    let request = iss.job().deadline(TICK).submit(|| ()).unwrap();
    assert_eq!(outcome(request), Err(JobError::Expired));
}

#[test]
fn with_no_thread_and_no_queue_a_job_is_handed_back() {
    let group = sized(0, 2).stack_size(IMPOSSIBLE_STACK).queue_capacity(0).build().unwrap();
    let rejected = group.submit(|| 7).unwrap_err();
    assert_eq!((rejected.reason(), rejected.into_inner()()), (Refusal::QueueFull, 7));
}

#[test]
fn a_shutdown_from_a_hook_does_not_wait_for_its_own_thread() {
    let ((send, groups), (ended, reports)) = (unbounded::<WorkingGroup>(), unbounded());
    let hook = move || ended.send(next(&groups).shutdown(HOUR)).unwrap();
    let group = sized(0, 1).keep_alive(TICK).on_thread_stop(hook).build().unwrap();
    send.send(group.clone()).unwrap();
    group.spawn(|| ()).unwrap();
    assert_eq!(next(&reports), Default::default());
}
