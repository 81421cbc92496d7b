//! The first jobs: is the starting threshold already too high?
//!
//! A back end that thrashes from the first job gives nothing to compare with. So auto cuts the
//! threshold at once, runs a few jobs alone, and compares them with the crowd that came first.

use super::sums::{Job, Sums};
use crate::Measurement;

/// Fewer running than this, and no queue, is too light a load to be worth checking.
const CROWD: usize = 8;
/// Divides the starting threshold, to get under even a very small capacity.
const DROP: f64 = 6.0;
/// The most jobs to run alone. A short batch pays for each.
const PROBES: f64 = 10.0;
/// Jobs alone that are faster by less than this, as a log, show that the crowd did little harm.
const HARMLESS: f64 = 0.3;
/// Standard errors to find the crowd harmless early. It is low, for a stall soon shows a mistake.
const SURE_HARMLESS: f64 = 0.3;
/// Standard errors to find the crowd harmful early.
const SURE_HARMFUL: f64 = 2.5;
/// Multiplies a harmless starting threshold, which wins back the time that the check took.
const LEAP: f64 = 2.0;
/// The first probes to end are the short ones; this, per unit of deviation, makes up for it.
const HEAD_START: f64 = 0.2;

#[derive(Debug)]
pub(super) struct Opening {
    pub(super) start: usize,
    pub(super) crowd: Sums,
    probes: Sums,
    dropped_ns: u64,
    queued: bool,
}

impl Opening {
    /// The check to make, if the first job to end had company.
    pub(super) fn after(first: &Measurement<'_>, job: &Job) -> Option<Self> {
        let mut crowd = Sums::default();
        crowd.add(job);
        (first.saw_queue || first.running >= CROWD).then_some(Self {
            start: first.threshold,
            crowd,
            probes: Sums::default(),
            dropped_ns: first.ended_ns,
            queued: first.saw_queue,
        })
    }

    /// The threshold during the check.
    pub(super) fn threshold(&self) -> usize {
        (self.start as f64 / DROP).round() as usize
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
        if relief + SURE_HARMLESS * error < HARMLESS {
            return Some((self.start as f64 * if self.queued { LEAP } else { 1.0 }) as usize);
        }
        // On a plateau, the crowd's delay is the factor by which it exceeded the capacity.
        let capacity = (self.start as f64 / relief.max(0.0).exp()).round() as usize;
        (last || relief - SURE_HARMFUL * error > HARMLESS).then(|| capacity.max(self.threshold()))
    }
}
