//! Running sums over ended jobs, and the estimates that follow from them.

use super::estimate::Estimate;

/// About what it takes to wake a queued caller.
pub(super) const SHORT_JOB_NS: u64 = 20_000;
/// The scheduler has as much say as the back end in the time of a job under this long.
pub(super) const SCHEDULED_NS: f64 = 1e6;
/// With fewer slots than this for such jobs, a core tends to idle at each hand-over.
pub(super) const SPARE_SLOTS: f64 = 4.0;
/// Fewer running than this, with no queue, seldom thrash.
const CROWD: usize = 8;
/// The error of a count of ends, in jobs per slot: equal jobs end in bunches.
const BUNCHING: f64 = 0.32;

/// One ended job. Times are in nanoseconds, and never 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Job {
    pub(super) succeeded: bool,
    pub(super) time: f64,
    /// The number running, times the time since the previous end.
    pub(super) area: f64,
    pub(super) running: usize,
    pub(super) saw_queue: bool,
}

impl Job {
    /// Whether it had enough company for the load to be worth a look.
    pub(super) fn is_crowded(&self) -> bool {
        self.saw_queue || self.running >= CROWD
    }
}

/// What a set of jobs adds up to. A *cost* is the log of a time per success.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    pub(super) successes: f64,
    pub(super) failures: f64,
    /// Jobs that saw a queue.
    queued: f64,
    /// The number running, summed over the jobs.
    pub(super) running: f64,
    running_squared: f64,
    /// The number running, integrated over time.
    pub(super) area: f64,
    area_squared: f64,
    /// The time for which failures held their slots.
    wasted: f64,
    /// The successes' ln t and its square.
    logs: [f64; 2],
    /// The successes' t and its square.
    powers: [f64; 2],
}

impl Sums {
    pub(super) fn add(&mut self, job: &Job) {
        self.area += job.area;
        self.area_squared += job.area * job.area;
        self.running += job.running as f64;
        self.running_squared += (job.running as f64).powi(2);
        self.queued += f64::from(job.saw_queue);
        let time = job.time;
        if !job.succeeded {
            self.failures += 1.0;
            self.wasted += time;
            return;
        }
        let log = time.ln();
        self.successes += 1.0;
        self.logs = [self.logs[0] + log, self.logs[1] + log * log];
        self.powers = [self.powers[0] + time, self.powers[1] + time * time];
    }

    /// These sums at `weight`, plus all of `newer`.
    pub(super) fn blend(&self, weight: f64, newer: &Self) -> Self {
        Self {
            successes: weight * self.successes + newer.successes,
            failures: weight * self.failures + newer.failures,
            queued: weight * self.queued + newer.queued,
            running: weight * self.running + newer.running,
            running_squared: weight * self.running_squared + newer.running_squared,
            area: weight * self.area + newer.area,
            area_squared: weight * self.area_squared + newer.area_squared,
            wasted: weight * self.wasted + newer.wasted,
            logs: std::array::from_fn(|i| weight * self.logs[i] + newer.logs[i]),
            powers: std::array::from_fn(|i| weight * self.powers[i] + newer.powers[i]),
        }
    }

    pub(super) fn jobs(&self) -> f64 {
        self.successes + self.failures
    }

    pub(super) fn mean_time(&self) -> f64 {
        self.powers[0] / self.successes
    }

    /// The slot time spent for each job that ended. It counts jobs that are still running.
    pub(super) fn pace(&self) -> f64 {
        self.area / self.jobs()
    }

    /// The relative variance of a count of their ends that comes from where it starts and stops.
    pub(super) fn bunching(&self) -> f64 {
        (BUNCHING * self.mean_running() / self.jobs()).powi(2)
    }

    /// The log of the successes per nanosecond.
    pub(super) fn throughput(&self) -> Estimate {
        // A pause of the machine holds up every job at once, and shows only in the gaps between ends.
        let pauses = self.area_squared / self.area.powi(2) - 2.0 / self.jobs();
        Estimate {
            value: (self.successes * self.mean_running() / self.area).ln(),
            variance: (self.relative_variance() / self.successes).max(pauses) + self.bunching(),
        }
    }

    pub(super) fn queued_share(&self) -> f64 {
        self.queued / self.jobs()
    }

    /// Whether they are so short, with no queue, that measuring or queueing them would cost more
    /// than any threshold could save.
    pub(super) fn are_cheap(&self) -> bool {
        self.queued < 0.5 && self.mean_time() < SHORT_JOB_NS as f64
    }

    pub(super) fn mean_running(&self) -> f64 {
        self.running / self.jobs()
    }

    /// The variance of the number running over its mean: 1 when jobs arrive at random.
    pub(super) fn running_dispersion(&self) -> f64 {
        self.running_squared / self.running - self.mean_running()
    }

    /// The share of the slot time spent that the ended jobs account for. It is low while slow
    /// jobs pile up unseen.
    pub(super) fn coverage(&self) -> f64 {
        (self.powers[0] + self.wasted) / self.area
    }

    pub(super) fn mean_log(&self) -> f64 {
        self.logs[0] / self.successes
    }

    /// The variance of ln t.
    pub(super) fn log_variance(&self) -> f64 {
        (self.logs[1] / self.successes - self.mean_log().powi(2)).max(0.0)
    }

    /// The variance of t over its squared mean.
    pub(super) fn relative_variance(&self) -> f64 {
        (self.successes * self.powers[1] / self.powers[0].powi(2) - 1.0).max(0.0)
    }

    /// The cost of the typical job. Successes are charged for the failures, so that failing fast
    /// never looks cheap.
    pub(super) fn typical_cost(&self, log_variance: f64) -> Estimate {
        Estimate {
            value: self.mean_log() + (self.jobs() / self.successes).ln(),
            variance: (log_variance + self.failures / self.jobs()) / self.successes,
        }
    }
}
