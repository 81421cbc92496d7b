//! A saturated instance in virtual time.
//!
//! Jobs are real requests on real workers, but each blocks until the simulation lets it end. One
//! ends and one starts at a time, so a seed gives the same run however the threads are scheduled.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use iss_manager::{Clock, Config, Iss, ManualClock, Priority, Request};

use crate::random::Random;

pub(super) const SIGMA: f64 = 0.5;
/// Real time after which a job that should have started is taken to be lost.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) threshold: usize,
    pub(super) workers: usize,
    /// Jobs in the queue ahead of each new one.
    pub(super) ahead: usize,
    /// Low-priority jobs that arrived first, and that every other job passes.
    pub(super) passed: usize,
}

/// A job's wait, in seconds.
pub(super) struct Wait {
    /// How many jobs had ended when it was sent.
    pub(super) sent_after: usize,
    /// As estimated when it was sent.
    pub(super) estimated: Option<f64>,
    pub(super) actual: f64,
}

pub(super) struct Simulation {
    /// The mean time of the jobs that start from now on.
    pub(super) job_time: Duration,
    iss: Iss,
    clock: ManualClock,
    random: Random,
    queued: VecDeque<Job>,
    /// By the time at which each ends.
    running: BTreeMap<(Duration, u64), Job>,
    starts: (mpsc::Sender<()>, mpsc::Receiver<()>),
    ended: usize,
}

struct Job {
    request: Request<()>,
    /// Dropping it lets the job end.
    hold: mpsc::Sender<()>,
    sent_at: Duration,
    sent_after: usize,
    estimate: Option<Duration>,
}

impl Simulation {
    pub(super) fn new(shape: Shape, seed: u64) -> Result<Self> {
        let clock = ManualClock::new();
        let config = Config::fixed(shape.threshold).maximum_active_workers(shape.workers);
        let mut simulation = Self {
            job_time: Duration::from_secs(1),
            iss: Iss::builder(config).clock(clock.clone()).build()?,
            clock,
            random: Random::new(seed),
            queued: VecDeque::new(),
            running: BTreeMap::new(),
            starts: mpsc::channel(),
            ended: 0,
        };
        for _ in 0..shape.threshold.min(shape.workers) {
            simulation.send()?;
            simulation.await_start()?;
        }
        for _ in 0..shape.passed {
            drop(simulation.iss.job().priority(Priority::Low).submit(|| ())?);
        }
        for _ in 0..=shape.ahead {
            simulation.send()?;
        }
        Ok(simulation)
    }

    /// How many samples fill the instance's window.
    pub(super) fn window(&self) -> usize {
        let settings = self.iss.settings();
        settings.number_of_groups() * settings.elements_per_group()
    }

    /// Ends the job that is due, sends a new one, and returns the wait of the one that started.
    pub(super) fn step(&mut self) -> Result<Wait> {
        let ((end, _), job) = self.running.pop_first().context("no job runs")?;
        self.clock.advance(end.saturating_sub(self.clock.now()));
        drop(job.hold);
        job.request.wait()?;
        self.ended += 1;
        let wait = self.await_start()?;
        self.send()?;
        Ok(wait)
    }

    /// Lets time pass with no job ending, and returns the estimated wait of the last in the queue.
    pub(super) fn stall(&self, time: Duration) -> Option<Duration> {
        self.clock.advance(time);
        self.queued.back()?.request.estimated_wait()
    }

    fn send(&mut self) -> Result<()> {
        let (hold, released) = mpsc::channel();
        let started = self.starts.0.clone();
        let request = self.iss.submit(move || {
            let _unheard_at_the_end = started.send(());
            let _closed_to_release = released.recv();
        })?;
        let estimate = request.estimated_wait();
        self.queued.push_back(Job {
            request,
            hold,
            sent_at: self.clock.now(),
            sent_after: self.ended,
            estimate,
        });
        Ok(())
    }

    fn await_start(&mut self) -> Result<Wait> {
        self.starts.1.recv_timeout(PATIENCE).context("a slot is free and no job started")?;
        let job = self.queued.pop_front().context("a job started that was never sent")?;
        ensure!(job.request.position().is_none(), "a job started out of turn");
        let now = self.clock.now();
        let wait = Wait {
            sent_after: job.sent_after,
            estimated: job.estimate.map(|estimate| estimate.as_secs_f64()),
            actual: (now - job.sent_at).as_secs_f64(),
        };
        let end = now + self.job_time.mul_f64(self.random.lognormal(SIGMA));
        self.running.insert((end, job.request.id()), job);
        Ok(wait)
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        self.queued.clear();
        self.running.clear();
        self.iss.shutdown(PATIENCE);
    }
}
