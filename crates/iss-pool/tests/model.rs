//! Retirement against submission, on the real code under shuttle's schedulers. A stranded job shows
//! as a deadlock. With a `keep_alive` of zero, a thread retires as soon as it finds no work.
//!
//! `RUSTFLAGS="--cfg iss_model" cargo test -p iss-pool --test model --target-dir target/model`
#![cfg(iss_model)]

use std::sync::Arc;
use std::time::Duration;

use iss_core::{Config, Iss, ManualClock};
use iss_pool::{GroupBuilder, JobError, Ordered, Refusal, WorkingGroup};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::sync::{Barrier, Mutex};
use shuttle::{Runner, thread};

const SCHEDULES: usize = 1000;

fn explore(scenario: fn()) {
    let mut config = shuttle::Config::new();
    config.silence_warnings = true;
    Runner::new(RandomScheduler::new_from_seed(1, SCHEDULES), config.clone()).run(scenario);
    Runner::new(PctScheduler::new_from_seed(1, 3, SCHEDULES), config).run(scenario);
}

fn sized(min: usize, max: usize) -> GroupBuilder {
    WorkingGroup::builder("model").min_threads(min).max_threads(max).keep_alive(Duration::ZERO)
}

fn finish(group: &WorkingGroup) {
    assert_eq!(group.shutdown(Duration::MAX), Default::default());
    assert_eq!((group.threads(), group.status().queued), (0, 0));
}

#[test]
fn a_job_arrives_as_the_only_thread_retires() {
    explore(|| {
        let group = sized(0, 1).build().unwrap();
        for number in 0..3 {
            assert_eq!(group.submit(move || number).unwrap().wait(), Ok(number));
        }
        assert_eq!(group.status().peak, 1);
        finish(&group);
    });
}

#[test]
fn two_senders_meet_one_thread_that_parks_and_one_that_retires() {
    explore(|| {
        let group = sized(1, 2).build().unwrap();
        let clone = group.clone();
        let other = thread::spawn(move || clone.submit(|| 1).unwrap().wait());
        assert_eq!(group.submit(|| 2).unwrap().wait(), Ok(2));
        assert_eq!(group.submit(|| 3).unwrap().wait(), Ok(3));
        assert_eq!(other.join().unwrap(), Ok(1));
        finish(&group);
    });
}

#[test]
fn a_retiring_thread_does_not_keep_the_group_from_its_maximum() {
    explore(|| {
        let group = sized(0, 2).build().unwrap();
        group.submit(|| ()).unwrap().wait().unwrap();
        let barrier = Arc::new(Barrier::new(2));
        let meet = |barrier: Arc<Barrier>| group.submit(move || barrier.wait()).unwrap();
        for request in [meet(Arc::clone(&barrier)), meet(barrier)] {
            request.wait().unwrap();
        }
        finish(&group);
    });
}

#[test]
fn resizing_strands_nothing() {
    explore(|| {
        let group = sized(2, 2).build().unwrap();
        let clone = group.clone();
        let resizer = thread::spawn(move || clone.reconfigure(sized(0, 1)).unwrap());
        for request in [(); 2].map(|()| group.submit(|| ())) {
            request.unwrap().wait().unwrap();
        }
        resizer.join().unwrap();
        finish(&group);
    });
}

#[test]
fn a_job_that_races_a_shutdown_runs_or_is_refused() {
    explore(|| {
        let group = sized(0, 1).build().unwrap();
        group.spawn(|| ()).unwrap();
        let clone = group.clone();
        let closer = thread::spawn(move || finish(&clone));
        match group.submit(|| 1) {
            Ok(request) => assert_eq!(request.wait(), Ok(1)),
            Err(rejected) => assert_eq!(rejected.reason(), Refusal::ShutDown),
        }
        closer.join().unwrap();
    });
}

#[test]
fn an_instance_on_a_shared_group_meets_its_retiring_thread() {
    explore(|| {
        let group = sized(0, 1).build().unwrap();
        let iss = Iss::builder(Config::fixed(2)).clock(ManualClock::new());
        let iss = iss.executor(group.clone()).build().unwrap();
        for request in [(); 2].map(|()| iss.submit(|| ())) {
            request.unwrap().wait().unwrap();
        }
        assert_eq!(iss.shutdown(Duration::MAX), Default::default());
        finish(&group);
    });
}

#[test]
fn a_cancellation_races_the_turn_of_its_key() {
    explore(|| {
        let group = sized(0, 2).build().unwrap();
        let (ordered, log) = (Ordered::new(&group), Arc::new(Mutex::new(Vec::new())));
        let send = |number| {
            let log = Arc::clone(&log);
            ordered.submit("key", move || log.lock().unwrap().push(number)).unwrap()
        };
        let (_first, second) = (send(1), send(2));
        let canceller = thread::spawn(move || (second.cancel(), second.wait()));
        send(3).wait().unwrap();
        let (was_cancelled, outcome) = canceller.join().unwrap();
        assert_eq!(outcome == Err(JobError::Cancelled), was_cancelled);
        assert_eq!(*log.lock().unwrap(), if was_cancelled { vec![1, 3] } else { vec![1, 2, 3] });
        finish(&group);
        assert_eq!(ordered.busy_keys(), 0);
    });
}

#[test]
fn the_maximum_is_raised_while_the_first_thread_is_starting() {
    explore(|| {
        let (group, both) = (sized(1, 1).build().unwrap(), Arc::new(Barrier::new(2)));
        for both in [Arc::clone(&both), both] {
            group.spawn(move || _ = both.wait()).unwrap();
        }
        group.reconfigure(sized(1, 2)).unwrap();
        finish(&group);
    });
}
