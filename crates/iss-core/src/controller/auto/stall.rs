//! Noticing a collapse within a few jobs, long before a block would end.
//!
//! This is a cumulative-sum test on the gaps between ends. One pause of the whole machine makes
//! one long gap, and a collapse makes many.

use super::noise::Noise;
use super::sums::{Job, Sums};
use crate::Verdict;

/// The slowdown that the test looks for. Smaller ones can wait for the end of the block.
const SLOWDOWN: f64 = 4.0;
/// The most that one gap counts for, in usual gaps, so that it takes five to raise the alarm.
const LONGEST_GAP: f64 = 6.0;
/// The log odds that raise the alarm: about one false alarm in a million jobs.
const ALARM: f64 = 14.0;
/// Mixed jobs end in bursts, so their gaps are allowed to be longer by this per unit of variance.
const BURSTINESS: f64 = 0.27;
/// This many `Overloaded` verdicts in a row show a collapse too.
const OVERLOADED_RUN: u32 = 5;

#[derive(Debug, Default)]
pub(super) struct Stall {
    evidence: f64,
    overloaded_in_a_row: u32,
}

impl Stall {
    /// Whether this verdict is the one that makes a run of `Overloaded` a collapse.
    pub(super) fn is_shown_by_verdict(&mut self, verdict: Verdict) -> bool {
        let run = self.overloaded_in_a_row.saturating_add(1);
        self.overloaded_in_a_row = if verdict == Verdict::Overloaded { run } else { 0 };
        self.overloaded_in_a_row == OVERLOADED_RUN
    }

    /// Whether, with this job, the ends have plainly become far rarer than in `record`.
    pub(super) fn is_shown_by(
        &mut self,
        job: &Job,
        threshold: usize,
        record: &Sums,
        noise: &Noise,
    ) -> bool {
        // While a surplus drains, or few jobs run, the threshold is not to blame.
        if !job.is_crowded() || !(threshold / 2 + 1..=threshold).contains(&job.running) {
            return false;
        }
        let bursts = 1.0 + BURSTINESS * noise.relative_with(record);
        let gap = (job.area / (record.pace() * bursts)).min(LONGEST_GAP);
        self.evidence = (self.evidence + gap * (1.0 - 1.0 / SLOWDOWN) - SLOWDOWN.ln()).max(0.0);
        let alarm = self.evidence > ALARM;
        if alarm {
            self.evidence = 0.0;
        }
        alarm
    }
}
