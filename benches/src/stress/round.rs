//! One instance's life: random settings, a storm of operations, an ending and an audit.

use std::sync::Arc;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use iss_manager::executor::{Executor, Start, Worker};
use iss_manager::{Config, Iss, Refusal, WorkingGroup};

use super::books::{Books, Count};
use super::caller::Caller;
use super::jobs::Shared;
use crate::random::Random;
use crate::threads;

const REFUSED_THREADS: f64 = 0.02;

#[derive(Clone, Copy)]
pub(super) struct Round {
    pub(super) seed: u64,
    pub(super) callers: usize,
    pub(super) jobs: usize,
}

impl Round {
    /// The instance, and a working group that takes jobs of its own and may also serve the instance.
    pub(super) fn build(&self, books: &Arc<Books>) -> Result<(Iss, WorkingGroup)> {
        let mut random = Random::new(self.seed);
        let most = 1 + random.below(8);
        let config = match random.below(3) {
            0 => Config::fixed(most),
            1 => Config::auto().maximum_threshold(most),
            _ => Config::default()
                .minimum_threshold(1)
                .maximum_threshold(most)
                .minimum_execution_time(Duration::from_micros(5))
                .maximum_execution_time(Duration::from_micros(50)),
        };
        let config = config
            .maximum_active_workers(1 + random.below(most))
            .queue_capacity([4, 64, 100_000][random.below(3)])
            .always_queue(random.chance(0.1));
        let longest = [Duration::ZERO, Duration::from_micros(100), Duration::MAX]
            .get(random.below(8))
            .copied();
        let config = longest.into_iter().fold(config, Config::maximum_wait);
        let keep_alive = Duration::from_micros([50, 5_000][random.below(2)]);
        let workers = || WorkingGroup::builder("stress").min_threads(0).keep_alive(keep_alive);
        let group = workers().max_threads(1 + random.below(4)).queue_capacity(64).build()?;
        let inner: Box<dyn Executor> = match random.below(3) {
            0 => Box::new(NewThreads),
            1 => Box::new(group.clone()),
            _ => Box::new(workers().build_executor()?),
        };
        let executor = Unreliable { inner, random: Mutex::new(random), books: Arc::clone(books) };
        Ok((Iss::builder(config).name("stress").executor(executor).build()?, group))
    }

    pub(super) fn run(&self, iss: &Iss, group: &WorkingGroup, books: &Arc<Books>) -> Result<()> {
        let sent_before = books.read(Count::Sent);
        let mut random = Random::new(self.seed).fork();
        let most = iss.settings().maximum_threshold();
        let shared = Arc::new(Shared {
            iss: iss.clone(),
            books: Arc::clone(books),
            most,
            hang_ups: [0.0, 0.2, 0.9][random.below(3)],
            inside: AtomicUsize::new(0),
        });
        // In most rounds one caller shuts the instance down while the others still send.
        let early_shutdown =
            [None, Some(Duration::ZERO), Some(Duration::from_millis(1))][random.below(3)];
        let callers =
            (0..self.callers).map(|index| (index, Caller::new(&shared, group, random.fork())));
        let (results, _) = threads::together(callers, |(index, mut caller)| {
            for _ in 0..self.jobs.div_ceil(self.callers) {
                caller.operate()?;
            }
            if let Some(timeout) = early_shutdown.filter(|_| index == 0) {
                iss.shutdown(timeout);
            }
            caller.finish()
        })?;
        results.into_iter().collect::<Result<()>>()?;

        ensure!(iss.wait_idle(Duration::MAX), "an endless wait_idle gave up");
        let free = if early_shutdown.is_none() { take_every_slot(iss)? } else { 0 };
        let reports = [iss.shutdown(Duration::MAX), group.shutdown(Duration::MAX)];
        ensure!(
            reports == [Default::default(); 2],
            "an endless shutdown left work undone: {reports:?}"
        );
        // A worker frees a job's slot a moment before it lets go of the closure.
        while Arc::strong_count(&shared) > 1 || books.read(Count::Freed) < books.read(Count::Made) {
            thread::sleep(Duration::from_micros(100));
        }

        let status = iss.status();
        let totals = status.totals;
        let ran = totals.succeeded
            + totals.failed
            + totals.overloaded
            + totals.ignored
            + totals.abandoned;
        let sent = books.read(Count::Sent) - sent_before + free as u64;
        let accounted = ran + totals.cancelled + totals.expired + totals.refused;
        ensure!(
            sent == accounted,
            "{sent} jobs were sent and the totals have {accounted}: {totals:?}"
        );
        ensure!(
            (status.running, status.queued, status.workers) == (0, 0, 0),
            "not empty: {status:?}"
        );
        books.check_balance()
    }
}

fn take_every_slot(iss: &Iss) -> Result<usize> {
    let permits: Vec<_> =
        std::iter::from_fn(|| iss.try_acquire()).take(iss.threshold() + 1).collect();
    let (free, threshold) = (permits.len(), iss.threshold());
    ensure!(free == threshold, "{free} slots are free at a threshold of {threshold}");
    Ok(free)
}

/// Now and then refuses a thread, or takes a worker and loses it.
struct Unreliable {
    inner: Box<dyn Executor>,
    random: Mutex<Random>,
    books: Arc<Books>,
}

impl Executor for Unreliable {
    fn start(&self, worker: Worker) -> Result<Start, Refusal> {
        let draw = self.random.lock().expect("drawing does not panic").uniform(0.0..1.0);
        if draw >= REFUSED_THREADS {
            return self.inner.start(worker);
        }
        self.books.add(Count::RefusedThreads);
        if draw < REFUSED_THREADS / 4.0 { Ok(Start::Now) } else { Err(Refusal::NoThread) }
    }

    fn close(&self, timeout: Duration) {
        self.inner.close(timeout);
    }
}

struct NewThreads;

impl Executor for NewThreads {
    fn start(&self, worker: Worker) -> Result<Start, Refusal> {
        let thread = thread::Builder::new().spawn(|| worker.run());
        thread.map(|_| Start::Now).map_err(|_| Refusal::NoThread)
    }
}
