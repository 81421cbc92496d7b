//! Feeds a limiter one sample for every so many jobs.

use iss_manager::{Controller, Decision, Measurement, Reason, Verdict};

/// One job, or several averaged.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sample {
    pub(super) seconds: f64,
    pub(super) in_flight: usize,
    /// Any failure counts as a drop, which is the reading that helps a peer most.
    pub(super) dropped: bool,
}

pub(super) trait Limiter: Send + 'static {
    /// The new limit.
    fn update(&mut self, limit: f64, sample: Sample) -> f64;
}

pub(super) struct Windowed<L> {
    limiter: L,
    window: usize,
    jobs: usize,
    sum: Sample,
    /// Kept with its fraction, which the gate's threshold would lose.
    limit: Option<f64>,
}

impl<L> Windowed<L> {
    pub(super) fn new(window: usize, limiter: L) -> Self {
        Self { limiter, window, jobs: 0, sum: Sample::default(), limit: None }
    }
}

impl<L: Limiter> Controller for Windowed<L> {
    fn observe(&mut self, job: &Measurement<'_>) -> Option<Decision> {
        self.jobs += 1;
        self.sum.seconds += job.execution_time().as_secs_f64() / self.window as f64;
        self.sum.in_flight = self.sum.in_flight.max(job.running);
        self.sum.dropped |= job.verdict != Verdict::Success;
        if !self.jobs.is_multiple_of(self.window) {
            return None;
        }
        let limit = self.limit.unwrap_or(job.threshold as f64);
        let limit = self.limiter.update(limit, std::mem::take(&mut self.sum));
        let limit = self.limit.insert(limit.clamp(1.0, job.settings.maximum_threshold() as f64));
        Some(Decision { threshold: *limit as usize, reason: Reason::Other("a peer's rule") })
    }
}
