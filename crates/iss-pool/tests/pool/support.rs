//! What the scenarios share.

use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use iss_core::{Config, Executor, Iss};
use iss_pool::{GroupBuilder, Outcome, Request, ShutdownReport, WorkingGroup};

/// Only a test that fails waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const TICK: Duration = Duration::from_millis(2);

pub(crate) fn sized(min: usize, max: usize) -> GroupBuilder {
    WorkingGroup::builder("test").min_threads(min).max_threads(max)
}

pub(crate) fn group(min: usize, max: usize) -> WorkingGroup {
    sized(min, max).build().unwrap()
}

pub(crate) fn instance(config: Config, executor: impl Executor) -> Iss {
    Iss::builder(config).executor(executor).build().unwrap()
}

/// For a change that nothing announces.
#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it never came true");
        thread::sleep(TICK);
    }
}

#[track_caller]
pub(crate) fn outcome<T>(request: Request<T>) -> Outcome<T> {
    request.wait_timeout(PATIENCE).expect("the job never ended")
}

#[track_caller]
pub(crate) fn next<T>(receiver: &Receiver<T>) -> T {
    receiver.recv_timeout(PATIENCE).expect("nothing came")
}

#[track_caller]
pub(crate) fn drain(group: &WorkingGroup) {
    assert_eq!(group.shutdown(PATIENCE), ShutdownReport::default());
}

/// Keeps jobs stuck until it is dropped.
pub(crate) struct Latch {
    closed: (Sender<()>, Receiver<()>),
    arrivals: (Sender<()>, Receiver<()>),
}

impl Latch {
    pub(crate) fn new() -> Self {
        Self { closed: unbounded(), arrivals: unbounded() }
    }

    /// A latch that has `threads` of the group's threads stuck already.
    pub(crate) fn occupy(group: &WorkingGroup, threads: usize) -> Self {
        let latch = Self::new();
        (0..threads).for_each(|_| group.spawn(latch.job()).unwrap());
        latch.await_arrivals(threads);
        latch
    }

    pub(crate) fn job(&self) -> impl Fn() + Send + Sync + use<> {
        let (arrived, opened) = (self.arrivals.0.clone(), self.closed.1.clone());
        move || {
            let _ = (arrived.send(()), opened.recv());
        }
    }

    #[track_caller]
    pub(crate) fn await_arrivals(&self, jobs: usize) {
        for _ in 0..jobs {
            next(&self.arrivals.1);
        }
    }
}

/// Returns only if the group runs this many jobs together.
#[track_caller]
pub(crate) fn meet(group: &WorkingGroup, jobs: usize) {
    let barriers = std::iter::repeat_n(Arc::new(Barrier::new(jobs)), jobs);
    assert!(
        group.broadcast(barriers, PATIENCE, |barrier| barrier.wait()).iter().all(Result::is_ok)
    );
}

/// A job that tells, by the count of `token`, whether it has been dropped.
pub(crate) fn holding(token: &Arc<()>) -> impl FnMut() + Send + use<> {
    let token = Arc::clone(token);
    move || panic!("a job that shares {token:?} must not run")
}

/// Runs its code wherever it is dropped.
pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// While it is held, logging about the name `clogged` blocks.
pub(crate) static CLOG: Mutex<()> = Mutex::new(());

struct Recorder;

impl log::Log for Recorder {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let line = record.args().to_string();
        if line.starts_with("clogged: ") {
            drop(CLOG.lock());
        }
        LINES.lock().unwrap().push(line);
    }

    fn flush(&self) {}
}

/// Starts to record, and returns a reader of the warnings and errors about `name`.
pub(crate) fn log_of(name: &str) -> impl Fn() -> Vec<String> + use<> {
    let _ = log::set_logger(&Recorder);
    log::set_max_level(log::LevelFilter::Warn);
    let prefix = format!("{name}: ");
    move || LINES.lock().unwrap().iter().filter(|line| line.starts_with(&prefix)).cloned().collect()
}
