//! Running sums over ended jobs, and the estimates that follow from them.

/// A figure and its variance.
#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub(super) value: f64,
    pub(super) variance: f64,
}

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

/// What a set of jobs adds up to. A *cost* is the log of a time per success.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    pub(super) successes: f64,
    pub(super) failures: f64,
    /// Jobs that saw a queue.
    queued: f64,
    /// The number running, summed over the jobs.
    pub(super) running: f64,
    /// The number running, integrated over time.
    pub(super) area: f64,
    /// The time for which failures held their slots.
    wasted: f64,
    /// The successes' ln t and its square.
    logs: [f64; 2],
    /// The successes' t to the powers 1 to 4.
    powers: [f64; 4],
}

impl Sums {
    pub(super) fn add(&mut self, job: &Job) {
        self.area += job.area;
        self.running += job.running as f64;
        self.queued += f64::from(job.saw_queue);
        let time = job.time;
        if !job.succeeded {
            self.failures += 1.0;
            self.wasted += time;
            return;
        }
        let (log, square) = (time.ln(), time * time);
        self.successes += 1.0;
        self.logs = [self.logs[0] + log, self.logs[1] + log * log];
        let [s1, s2, s3, s4] = self.powers;
        self.powers = [s1 + time, s2 + square, s3 + square * time, s4 + square * square];
    }

    /// These sums at `weight`, plus all of `newer`.
    pub(super) fn blend(&self, weight: f64, newer: &Self) -> Self {
        Self {
            successes: weight * self.successes + newer.successes,
            failures: weight * self.failures + newer.failures,
            queued: weight * self.queued + newer.queued,
            running: weight * self.running + newer.running,
            area: weight * self.area + newer.area,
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

    pub(super) fn queued_share(&self) -> f64 {
        self.queued / self.jobs()
    }

    pub(super) fn mean_running(&self) -> f64 {
        self.running / self.jobs()
    }

    /// The share of the slot time spent that the ended jobs account for. It is low while slow
    /// jobs pile up unseen.
    pub(super) fn coverage(&self) -> f64 {
        (self.powers[0] + self.wasted) / self.area
    }

    /// The variance of ln t.
    pub(super) fn log_variance(&self) -> f64 {
        (self.logs[1] / self.successes - (self.logs[0] / self.successes).powi(2)).max(0.0)
    }

    /// The variance of t over its squared mean.
    pub(super) fn relative_variance(&self) -> f64 {
        (self.successes * self.powers[1] / self.powers[0].powi(2) - 1.0).max(0.0)
    }

    /// The log of the typical job's time: precise, but blind to a few slow jobs.
    pub(super) fn typical_cost(&self, log_variance: f64) -> Estimate {
        self.cost(self.logs[0] / self.successes, log_variance)
    }

    /// The log of the pace, which is what sets throughput.
    pub(super) fn pace_cost(&self, relative_variance: f64) -> Estimate {
        self.cost(self.pace().ln(), relative_variance)
    }

    /// The log of the mean time weighted by time, which follows the slow jobs.
    pub(super) fn slow_cost(&self, slow_variance: f64) -> Estimate {
        self.cost((self.powers[1] / self.powers[0]).ln(), slow_variance)
    }

    /// What one job adds to the variance of [`Self::slow_cost`].
    pub(super) fn slow_variance(&self) -> f64 {
        let [s1, s2, s3, s4] = self.powers;
        (self.successes * (s4 / (s2 * s2) - 2.0 * s3 / (s1 * s2) + s2 / (s1 * s1))).max(0.0)
    }

    /// Charges the successes for the failures, so that failing fast never looks cheap.
    fn cost(&self, log_time: f64, variance_per_job: f64) -> Estimate {
        Estimate {
            value: log_time + (self.jobs() / self.successes).ln(),
            variance: (variance_per_job + self.failures / self.jobs()) / self.successes,
        }
    }
}
