//! The first jobs: is the starting threshold already too high?
//!
//! A back end that thrashes from the first job gives nothing to compare with. So auto cuts the
//! threshold at once, runs a few jobs alone, and compares them with the crowd that came first.

use super::estimate::Estimate;
use super::sums::{Job, Sums};
use crate::Measurement;

/// Divides the starting threshold, to get under even a very small capacity.
const DROP: f64 = 6.0;
/// The most jobs to run alone. A short batch pays for each.
const PROBES: f64 = 10.0;
/// The fewest that can find the crowd harmful. Any one job may be very short by chance.
const FEWEST_PROBES: f64 = 5.0;
/// Jobs alone that are faster by less than this, as a log, show that the crowd did little harm.
const HARMLESS: f64 = 0.35;
/// Standard errors to find the crowd harmless early. It is low, for a stall soon shows a mistake.
const SURE_HARMLESS: f64 = 0.15;
/// Standard errors to find the crowd harmful early.
const SURE_HARMFUL: f64 = 2.5;
/// Standard errors of doubt that the crowd is given at the last probe.
const LAST: f64 = 1.3;
/// A relief this large, as a log, means that even the probes may have been crowded, perhaps by
/// other instances. The search then starts from 1.
const DIVE: f64 = 0.8;
/// The variance added to both costs, for neither set of jobs had a steady load.
const UNSTEADY: f64 = 0.02;
/// No shape fits far past the knee, so this share of the relief counts as error too.
const FAR_MISFIT: f64 = 0.25;
/// Multiplies a harmless starting threshold, which wins back the time that the check took.
const LEAP: f64 = 2.0;
/// The first probes to end are the short ones; this, per unit of deviation, makes up for it.
const HEAD_START: f64 = 0.5;

#[derive(Debug)]
pub(super) struct Opening {
    pub(super) start: usize,
    pub(super) crowd: Sums,
    crowd_size: usize,
    probes: Sums,
    dropped_ns: u64,
    queued: bool,
}

impl Opening {
    /// The check to make, if the first job to end had company.
    pub(super) fn after(first: &Measurement<'_>, job: &Job) -> Option<Self> {
        let mut crowd = Sums::default();
        crowd.add(job);
        job.is_crowded().then_some(Self {
            start: first.threshold,
            crowd,
            crowd_size: first.running,
            probes: Sums::default(),
            dropped_ns: first.ended_ns,
            queued: first.saw_queue,
        })
    }

    /// The threshold during the check.
    pub(super) fn threshold(&self) -> usize {
        (self.start as f64 / DROP).round() as usize
    }

    /// The number running and the cost, for the crowd and for the probes, which ran at `threshold`.
    pub(super) fn costs(&self, threshold: usize) -> impl Iterator<Item = (usize, Estimate)> {
        let spread = self.crowd.log_variance();
        let relief = (self.crowd.mean_log() - self.probes.mean_log()).max(0.0);
        let cost = move |jobs: Sums| {
            jobs.typical_cost(spread)
                .widened(UNSTEADY * (1.0 + 4.0 * spread) + (FAR_MISFIT * relief).powi(2))
        };
        let sets = [(self.crowd_size, self.crowd), (threshold, self.probes)];
        sets.into_iter()
            .filter(|(_, jobs)| jobs.successes > 0.0)
            .map(move |(running, jobs)| (running, cost(jobs)))
    }

    /// Returns the threshold to go on with, once that is known.
    pub(super) fn add(&mut self, started_ns: u64, job: &Job) -> Option<usize> {
        if started_ns < self.dropped_ns {
            self.crowd.add(job);
            return None;
        }
        self.probes.add(job);
        let last = self.probes.jobs() >= PROBES;
        if self.probes.successes == 0.0 || self.crowd.successes == 0.0 {
            return last.then(|| self.threshold());
        }
        let spread = self.crowd.log_variance();
        let (alone, crowded) = (self.probes.typical_cost(spread), self.crowd.typical_cost(spread));
        let error = alone.variance.sqrt();
        let relief = crowded.value - alone.value - HEAD_START * error;
        if relief + (if last { -LAST * error } else { SURE_HARMLESS * error }) < HARMLESS {
            return Some((self.start as f64 * if self.queued { LEAP } else { 1.0 }) as usize);
        }
        // On a plateau, the crowd's delay is the factor by which it exceeded the capacity.
        let capacity = (self.start as f64 / (relief - error).max(0.0).exp()).round() as usize;
        // A few very short probes sway the logs, so the plain means must agree.
        let by_means = (self.crowd.mean_time() / self.probes.mean_time()).ln();
        let next =
            if relief.min(by_means) - error > DIVE { 1 } else { capacity.max(self.threshold()) };
        let plain =
            self.probes.successes >= FEWEST_PROBES && relief - SURE_HARMFUL * error > HARMLESS;
        (last || plain).then_some(next)
    }
}
