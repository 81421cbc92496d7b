//! The band policy: keep the mean execution time between two set values.

use super::{Controller, Decision, Measurement, Reason};
use crate::Verdict;

#[derive(Default)]
pub(crate) struct Band {
    /// Verdicts of `Success` or `Overloaded` since the last decision.
    verdicts: usize,
    overloaded: bool,
}

impl Controller for Band {
    #[inline(always)]
    fn observe(&mut self, job: &Measurement<'_>) -> Option<Decision> {
        match job.verdict {
            Verdict::Success => {}
            Verdict::Overloaded => self.overloaded = true,
            Verdict::Failed | Verdict::Ignored => return None,
        }
        self.verdicts += 1;
        if self.verdicts < job.settings.elements_per_group() { None } else { self.decide(job) }
    }
}

impl Band {
    fn decide(&mut self, job: &Measurement<'_>) -> Option<Decision> {
        let lower = |reason| Some(Decision { threshold: job.threshold - 1, reason });
        if std::mem::take(self).overloaded {
            return lower(Reason::Overloaded);
        }
        let mean = job.window.mean()?;
        if let Some(maximum) = job.settings.maximum_execution_time().filter(|&most| mean > most) {
            return lower(Reason::MeanAboveMaximum { mean, maximum });
        }
        let minimum = job.settings.minimum_execution_time();
        let reason = Reason::MeanBelowMinimum { mean, minimum };
        (mean < minimum).then_some(Decision { threshold: job.threshold + 1, reason })
    }
}
