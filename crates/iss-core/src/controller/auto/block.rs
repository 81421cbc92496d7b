//! Measuring one threshold for a short while.

use super::noise::Noise;
use super::sums::{Job, Sums};
use crate::Measurement;

/// A block's jobs: a few, which even equal jobs need to outweigh a stray one,
const FEWEST_JOBS: f64 = 13.0;
/// some for each slot, which take no longer than one would,
const JOBS_PER_SLOT: f64 = 0.88;
/// and more as sizes vary, to hold the standard error level.
const JOBS_PER_SPREAD: f64 = 80.0;
/// Rare slow jobs stretch a block to this many jobs per slot at most: at a low threshold, jobs
/// take long to gather.
const MOST_ROUNDS: f64 = 16.0;
/// Multiplies that while the threshold stays as it is, since there is less to decide.
const SETTLED: f64 = 1.6;
/// Jobs per slot that are left out after a change, for they ran mostly under the last threshold.
const WARM_ROUNDS: f64 = 0.86;
/// Mixed jobs take longer to settle, because the short ones end first.
const WARM_PER_SPREAD: f64 = 0.86;
/// The share of the usual coverage that a block must reach, or slow jobs are still piling up.
const COVERED: f64 = 0.82;
/// A shorter block would measure the scheduler's time slices, not the back end.
const SHORTEST_NS: f64 = 4e6;
/// After this many times its length a block ends regardless, for its coverage is there to stay.
const LONGEST: f64 = 40.0;
/// The share of jobs that must see a queue for a higher threshold to be worth trying.
const PRESSING: f64 = 0.1;
/// A number running that varies less than this, against random arrivals, means that a fixed set of
/// callers is waiting on its jobs,
const STEADY: f64 = 0.1;
/// if it stays so for this many blocks.
const STEADY_BLOCKS: f64 = 2.0;

/// How much of the threshold callers want.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Demand {
    /// Jobs are queueing.
    Pressing,
    /// No queue, but the same number always run. They may be thrashing.
    Steady,
    /// No queue, and the number running comes and goes. Here long jobs make more run, not the
    /// other way round, so the block says nothing of the knee.
    Light,
}

/// The jobs that ended since the last decision.
#[derive(Debug, Default)]
pub(super) struct Block {
    pub(super) threshold: usize,
    /// Jobs that ran partly under the previous threshold, or ended first for being short.
    warming: Sums,
    /// The jobs after those.
    pub(super) settled: Sums,

    pub(super) began_ns: u64,
    failures_in_a_row: f64,
    warm_up_left: f64,
    length: f64,
    fewest_jobs: f64,
}

impl Block {
    /// A block at `threshold`, which begins as this job ends.
    pub(super) fn after(ended: &Measurement<'_>, threshold: usize, noise: &Noise) -> Self {
        let slots = if ended.saw_queue { threshold } else { ended.running.min(threshold) } as f64;
        let length = FEWEST_JOBS
            + JOBS_PER_SLOT * slots
            + (JOBS_PER_SPREAD * noise.spread())
                .min(MOST_ROUNDS * slots)
                .max(JOBS_PER_SPREAD * noise.log);
        let (warm_up_left, length) = if threshold == ended.threshold {
            (0.0, length * SETTLED)
        } else {
            (slots * (WARM_ROUNDS + WARM_PER_SPREAD * noise.spread()), length)
        };
        Self { threshold, began_ns: ended.ended_ns, warm_up_left, length, ..Self::default() }
    }

    pub(super) fn last_at_least(&mut self, jobs: f64) {
        self.fewest_jobs = jobs;
    }

    pub(super) fn add(&mut self, job: &Job) {
        if self.warm_up_left > 0.0 {
            // After a cut, the count begins once the surplus has drained.
            self.warm_up_left -= f64::from(job.running <= self.threshold);
            self.warming.add(job);
        } else {
            self.settled.add(job);
            self.failures_in_a_row = if job.succeeded { 0.0 } else { self.failures_in_a_row + 1.0 };
        }
    }

    pub(super) fn all(&self) -> Sums {
        self.warming.blend(1.0, &self.settled)
    }

    pub(super) fn jobs(&self) -> f64 {
        self.warming.jobs() + self.settled.jobs()
    }

    pub(super) fn is_complete(&self, usual_coverage: f64) -> bool {
        let jobs = &self.settled;
        let lasted = || jobs.area >= SHORTEST_NS * jobs.mean_running();
        jobs.successes >= self.length
            && self.jobs() >= self.fewest_jobs
            && (self.is_overdue()
                || jobs.are_cheap()
                || (lasted() && jobs.coverage() >= COVERED * usual_coverage))
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.settled.successes >= LONGEST * self.length
    }

    pub(super) fn only_fails(&self) -> bool {
        self.failures_in_a_row >= self.length
    }

    /// The demand, by this block and the `record` that includes it.
    pub(super) fn demand(&self, record: &Sums) -> Demand {
        let steady =
            record.running_dispersion() < STEADY && record.jobs() >= STEADY_BLOCKS * self.length;
        if self.settled.queued_share() >= PRESSING {
            Demand::Pressing
        } else if steady && !record.are_cheap() && record.mean_running() >= 2.0 {
            Demand::Steady
        } else {
            Demand::Light
        }
    }
}
