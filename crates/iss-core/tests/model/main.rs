//! The gate's own code under shuttle's schedulers, which report a lost wake-up as a deadlock.
//!
//! `RUSTFLAGS="--cfg iss_model" cargo test -p iss-core --test model --target-dir target/model`
#![cfg(iss_model)]

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use iss_core::executor::{Start, Worker};
use iss_core::{
    Acquire, Config, Executor, Iss, IssBuilder, JobError, ManualClock, Permit, Refusal, Verdict,
};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use shuttle::{Runner, thread};

const SCHEDULES: usize = 3000;

fn explore(scenario: fn()) {
    let config = || {
        let mut config = shuttle::Config::new();
        config.silence_warnings = true;
        config
    };
    Runner::new(RandomScheduler::new_from_seed(1, SCHEDULES), config()).run(scenario);
    Runner::new(PctScheduler::new_from_seed(1, 3, SCHEDULES), config()).run(scenario);
}

fn builder(config: Config) -> IssBuilder {
    Iss::builder(config).clock(ManualClock::new())
}

fn instance(threshold: usize) -> Iss {
    builder(Config::fixed(threshold)).build().unwrap()
}

/// A job that fails if more than `most` of its clones run at once.
fn at_most(most: usize) -> impl FnOnce() + Clone + Send {
    let inside = Arc::new(AtomicUsize::new(0));
    move || {
        assert!(inside.fetch_add(1, SeqCst) < most, "the threshold was passed");
        inside.fetch_sub(1, SeqCst);
    }
}

fn beside<T: Send + 'static>(
    iss: &Iss,
    act: impl FnOnce(Iss) -> T + Send + 'static,
) -> thread::JoinHandle<T> {
    let iss = iss.clone();
    thread::spawn(move || act(iss))
}

fn assert_nothing_left(iss: &Iss) {
    assert!(iss.wait_idle(Duration::MAX));
    let slots: Vec<_> = std::iter::from_fn(|| iss.try_acquire()).collect();
    assert_eq!((slots.len(), iss.queued()), (iss.threshold(), 0));
}

#[test]
fn release_against_enqueue() {
    explore(|| {
        let (iss, job) = (instance(1), at_most(1));
        let (first, second) = (job.clone(), job.clone());
        let caller = beside(&iss, |iss| iss.call(first));
        let executor = beside(&iss, |iss| iss.execute(second).unwrap().wait());
        assert_eq!(iss.submit(job).unwrap().wait(), Ok(()));
        assert_eq!((caller.join().unwrap(), executor.join().unwrap()), (Ok(()), Ok(())));
        assert_nothing_left(&iss);
    });
}

#[test]
fn a_leaving_worker_against_jobs_that_need_each_other() {
    explore(|| {
        let iss = instance(2);
        iss.submit(|| ()).unwrap().wait().unwrap();
        let (send, receive) = shuttle::sync::mpsc::channel();
        let waiting = iss.submit(move || receive.recv()).unwrap();
        drop(iss.submit(move || send.send(7)));
        assert_eq!(waiting.wait(), Ok(Ok(7)));
        assert_nothing_left(&iss);
    });
}

#[test]
fn cancel_and_expiry_against_start() {
    explore(|| {
        let clock = ManualClock::new();
        let iss = Iss::builder(Config::fixed(1)).clock(clock.clone()).build().unwrap();
        let (permit, runs) = (iss.try_acquire(), Arc::new(AtomicUsize::new(0)));
        let counter = Arc::clone(&runs);
        let job = iss.job().deadline(Duration::from_secs(1));
        let request = job.submit(move || counter.fetch_add(1, SeqCst)).unwrap();
        let others = [
            thread::spawn(|| drop(permit)),
            thread::spawn(move || clock.advance(Duration::from_secs(1))),
        ];
        let cancelled = request.cancel();
        let outcome = request.wait();
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_nothing_left(&iss);
        assert_eq!(cancelled, outcome == Err(JobError::Cancelled));
        assert_eq!(runs.load(SeqCst), usize::from(outcome.is_ok()));
    });
}

#[test]
fn a_dropped_future_against_its_grant() {
    explore(|| {
        let iss = instance(1);
        let (permit, acquire) = (iss.try_acquire(), waiting(&iss));
        let others = [thread::spawn(|| drop(permit)), thread::spawn(|| drop(acquire))];
        shuttle::future::block_on(iss.acquire()).unwrap().finish(Verdict::Success);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_nothing_left(&iss);
    });
}

#[test]
fn a_raised_threshold_against_enqueue() {
    explore(|| {
        let iss = instance(1);
        let stuck = iss.try_acquire();
        let raiser = beside(&iss, |iss| iss.pin(2));
        let job = at_most(1);
        let other = job.clone();
        let caller = beside(&iss, |iss| iss.call(other));
        assert_eq!(iss.execute(job).unwrap().wait(), Ok(()));
        assert_eq!((raiser.join().unwrap(), caller.join().unwrap()), (Ok(()), Ok(())));
        drop(stuck);
        assert_nothing_left(&iss);
    });
}

#[test]
fn a_lowered_threshold_against_release() {
    explore(|| {
        let config = Config::default().asynchronicity_threshold(3).minimum_threshold(1);
        let iss = builder(config.elements_per_group(1)).build().unwrap();
        let permits = [(); 3].map(|()| iss.try_acquire().unwrap());
        let waiting = waiting(&iss);
        let [stuck, overloaded @ ..] = permits;
        let finishers =
            overloaded.map(|permit| thread::spawn(|| permit.finish(Verdict::Overloaded)));
        finishers.into_iter().for_each(|finisher| finisher.join().unwrap());
        assert_eq!((iss.threshold(), iss.running(), iss.queued()), (1, 1, 1));
        drop((stuck, waiting));
        assert_nothing_left(&iss);
    });
}

#[test]
fn shutdown_against_submit() {
    fn race(timeout: Duration) {
        let iss = instance(1);
        let senders = [(); 2].map(|()| beside(&iss, |iss| iss.submit(|| ())));
        let report = iss.shutdown(timeout);
        let mut cancelled = 0;
        for sender in senders {
            match sender.join().unwrap() {
                Err(rejected) => assert_eq!(rejected.reason(), Refusal::ShutDown),
                Ok(request) if timeout.is_zero() => {
                    cancelled += usize::from(request.wait().is_err())
                }
                Ok(request) => assert_eq!(request.try_take().ok(), Some(Ok(()))),
            }
        }
        assert_eq!((report.cancelled, iss.running(), iss.queued()), (cancelled, 0, 0));
    }
    explore(|| race(Duration::MAX));
    explore(|| race(Duration::ZERO));
}

#[test]
fn a_blocked_sender_against_release() {
    explore(|| {
        let iss = builder(Config::fixed(1).queue_capacity(0)).build().unwrap();
        let other = beside(&iss, |iss| iss.job().wait_for_room(Duration::MAX).call(|| ()));
        assert_eq!(iss.job().wait_for_room(Duration::MAX).submit(|| ()).unwrap().wait(), Ok(()));
        assert_eq!(other.join().unwrap(), Ok(()));
        assert_nothing_left(&iss);
    });
}

#[test]
fn a_waiting_parent_against_its_childs_late_worker() {
    struct Late;
    impl Executor for Late {
        fn start(&self, worker: Worker) -> Result<Start, Refusal> {
            thread::spawn(|| worker.run());
            Ok(Start::Later)
        }
    }
    explore(|| {
        let iss = builder(Config::fixed(2)).executor(Late).build().unwrap();
        let parent =
            |iss: Iss| iss.clone().submit(move || iss.submit(|| 1).unwrap().wait()).unwrap();
        let parents = [parent(iss.clone()), parent(iss.clone())];
        assert_eq!(parents.map(|parent| parent.wait()), [Ok(Ok(1)), Ok(Ok(1))]);
        assert_nothing_left(&iss);
        assert_eq!(iss.status().totals.succeeded, 4);
    });
}

#[test]
fn blocked_senders_against_a_newcomer_and_shutdown() {
    explore(|| {
        let iss = builder(Config::fixed(1).queue_capacity(1)).build().unwrap();
        let (permit, first) = (iss.try_acquire(), iss.submit(|| ()).unwrap());
        let send = |iss: Iss| iss.job().wait_for_room(Duration::MAX).submit(|| ()).ok();
        let senders = [beside(&iss, send), beside(&iss, send)];
        let newcomer = beside(&iss, |iss| iss.submit(|| ()).ok());
        drop(permit);
        assert_eq!(first.wait(), Ok(()));
        iss.shutdown(Duration::MAX);
        let sent = senders.into_iter().chain([newcomer]).map(|sender| sender.join().unwrap());
        let ran = sent.flatten().map(|request| request.try_take().unwrap().unwrap()).count() as u64;
        let totals = iss.status().totals;
        assert_eq!((totals.succeeded, totals.refused, iss.queued()), (1 + ran, 3 - ran, 0));
    });
}

fn waiting(iss: &Iss) -> Acquire {
    let mut acquire = iss.acquire();
    assert!(Pin::new(&mut acquire).poll(&mut Context::from_waker(Waker::noop())).is_pending());
    acquire
}

fn abandon(permit: Permit) {
    drop(permit.run(std::future::pending(), |()| Verdict::Success));
}

#[test]
fn a_doomed_caller_against_its_slot_and_its_own_leaving() {
    explore(|| {
        let clock = ManualClock::new();
        let iss = Iss::builder(Config::fixed(1)).clock(clock.clone()).build().unwrap();
        let held = iss.try_acquire().unwrap();
        // Three callers who start after waiting a second, and hang up at once.
        let callers = [(); 3].map(|()| waiting(&iss));
        clock.advance(Duration::from_secs(1));
        drop(held);
        callers.into_iter().for_each(|caller| abandon(shuttle::future::block_on(caller).unwrap()));
        assert!(iss.status().wait_limit.is_some());

        let (held, leaves, stays) = (iss.try_acquire().unwrap(), waiting(&iss), waiting(&iss));
        let others = [
            thread::spawn(|| abandon(held)),
            thread::spawn(|| drop(leaves)),
            thread::spawn(move || clock.advance(Duration::from_millis(900))),
        ];
        let answer = shuttle::future::block_on(stays).map(drop);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert!(matches!(answer, Ok(()) | Err(Refusal::WaitTooLong)), "{answer:?}");
        let totals = iss.status().totals;
        assert_eq!((totals.abandoned, totals.ignored + totals.cancelled + totals.refused), (4, 3));
        assert_nothing_left(&iss);
    });
}

#[test]
fn withheld_slots_against_a_waiting_caller() {
    explore(|| {
        let clock = ManualClock::new();
        let config = Config::default().asynchronicity_threshold(3).minimum_threshold(1);
        let iss = Iss::builder(config).clock(clock.clone()).build().unwrap();
        let (permits, caller) = ([(); 3].map(|()| iss.try_acquire().unwrap()), waiting(&iss));
        let leavers = permits.map(|permit| thread::spawn(|| abandon(permit)));
        let permit = shuttle::future::block_on(caller).unwrap();
        leavers.into_iter().for_each(|leaver| leaver.join().unwrap());
        assert_eq!((iss.threshold(), iss.running()), (1, 1));
        permit.finish(Verdict::Success);
        assert_eq!(iss.threshold(), 2);
        assert_nothing_left(&iss);
    });
}

#[test]
fn maximum_wait_against_start() {
    explore(|| {
        let (clock, second) = (ManualClock::new(), Duration::from_secs(1));
        let iss = Iss::builder(Config::fixed(1).maximum_wait(second)).clock(clock.clone());
        let iss = iss.build().unwrap();
        let (permit, caller) = (iss.try_acquire(), beside(&iss, |iss| iss.call(|| ())));
        let others = [thread::spawn(|| drop(permit)), thread::spawn(move || clock.advance(second))];
        let answer = caller.join().unwrap();
        others.into_iter().for_each(|other| other.join().unwrap());
        let totals = iss.status().totals;
        assert!(matches!(answer, Ok(()) | Err(Refusal::Expired)), "{answer:?}");
        assert_eq!(
            (totals.succeeded, totals.expired + totals.refused),
            (answer.is_ok().into(), answer.is_err().into())
        );
        assert_nothing_left(&iss);
    });
}
