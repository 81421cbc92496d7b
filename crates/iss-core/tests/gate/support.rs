//! What the scenarios share.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crossbeam_channel::{Sender, bounded};
use iss_core::executor::{Start, Worker};
use iss_core::{Config, Executor, Iss, ManualClock, Permit, Refusal, Request, Verdict};

/// Long enough never to pass unless something hangs.
pub(crate) const LONG: Duration = Duration::from_secs(60);

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn instance(config: Config) -> Iss {
    Iss::builder(config).build().unwrap()
}

pub(crate) fn virtual_instance(config: Config) -> (Iss, ManualClock) {
    let clock = ManualClock::new();
    (Iss::builder(config).clock(clock.clone()).build().unwrap(), clock)
}

pub(crate) fn take_all_slots(iss: &Iss) -> Vec<Permit> {
    std::iter::from_fn(|| iss.try_acquire()).collect()
}

/// Runs jobs one after the other that each take `time`.
pub(crate) fn run(iss: &Iss, clock: &ManualClock, jobs: usize, time: Duration, verdict: Verdict) {
    for _ in 0..jobs {
        let permit = iss.try_acquire().unwrap();
        clock.advance(time);
        permit.finish(verdict);
    }
}

pub(crate) fn poll<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// Waits for another thread to get somewhere that only the instance's counts show.
#[track_caller]
pub(crate) fn eventually(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < LONG, "it never happened");
        std::thread::yield_now();
    }
}

/// Occupies a worker until the sender is dropped. The job has started when this returns.
pub(crate) fn block_a_worker(iss: &Iss) -> (Sender<()>, Request<()>) {
    let ((release, released), (start, started)) = (bounded(0), bounded(1));
    let request = iss.submit(move || {
        start.send(()).unwrap();
        released.recv().unwrap_err();
    });
    started.recv_timeout(LONG).unwrap();
    (release, request.unwrap())
}

/// A list that jobs add to.
#[derive(Clone, Default)]
pub(crate) struct Trace(Arc<Mutex<Vec<usize>>>);

impl Trace {
    pub(crate) fn job(&self, number: usize) -> impl FnOnce() + Send + use<> {
        let list = Arc::clone(&self.0);
        move || list.lock().unwrap().push(number)
    }

    pub(crate) fn list(&self) -> Vec<usize> {
        self.0.lock().unwrap().clone()
    }
}

pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// An executor whose workers run when the test says so, on the test's thread.
#[derive(Clone)]
pub(crate) struct ByHand {
    workers: Arc<Mutex<VecDeque<Worker>>>,
    answer: Arc<Mutex<Result<Start, Refusal>>>,
}

impl ByHand {
    pub(crate) fn instance(config: Config) -> (Iss, ManualClock, Self) {
        let executor =
            Self { workers: Arc::default(), answer: Arc::new(Mutex::new(Ok(Start::Now))) };
        let clock = ManualClock::new();
        let iss = Iss::builder(config).clock(clock.clone()).executor(executor.clone()).build();
        (iss.unwrap(), clock, executor)
    }

    pub(crate) fn answer(&self, answer: Result<Start, Refusal>) {
        *self.answer.lock().unwrap() = answer;
    }

    pub(crate) fn worker(&self) -> Option<Worker> {
        self.workers.lock().unwrap().pop_front()
    }
}

impl Executor for ByHand {
    fn start(&self, worker: Worker) -> Result<Start, Refusal> {
        let answer = *self.answer.lock().unwrap();
        answer.inspect(|_| self.workers.lock().unwrap().push_back(worker))
    }
}
