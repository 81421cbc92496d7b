//! Noticing that job times have shifted, so that estimates need not wait for the window to clear.
//!
//! The window alone is slow after jobs get faster: the slow ones that were running end last, and
//! stay in its mean for another window. They look just like the slow jobs of a steady mix, so a
//! shift is told by the typical job (the mean logarithm), and old jobs by when they started.

use std::time::Duration;

/// Samples that are compared with the past together.
const BLOCK: u32 = 16;
/// A shift doubles or halves the typical job, and is this many standard errors from the past.
const LEAST_SHIFT: f32 = std::f32::consts::LN_2;
const STANDARD_ERRORS: f32 = 4.0;
/// The weight of a new block in the past's level and variance.
const WEIGHT: f32 = 0.25;
/// With fewer new jobs than this, the window's mean is still the better guess.
const LEAST_NEW_JOBS: usize = 8;

#[derive(Default)]
pub(super) struct Shift {
    block: Block,
    /// The mean and variance of the logarithms so far.
    past: Option<(f32, f32)>,
    since: Option<Since>,
}

#[derive(Default)]
struct Block {
    count: u32,
    /// Relative to the first, which keeps the squares small.
    first: f32,
    sum: f32,
    squares: f32,
}

/// The jobs that have started since a shift, for as long as older ones are in the window.
struct Since {
    noticed_at: u64,
    count: usize,
    total_ns: u128,
    /// Samples since the last one from before the shift.
    clean_run: usize,
}

impl Shift {
    /// Hears of each sample. It looks for a shift only while there is a queue to estimate.
    #[inline(always)]
    pub(super) fn observe(&mut self, job: &super::Ended, window_capacity: impl FnOnce() -> usize) {
        if job.saw_queue || self.since.is_some() {
            self.follow(job.started, job.ended, window_capacity());
        }
    }

    /// The mean of the jobs since a recent shift.
    pub(super) fn mean(&self) -> Option<Duration> {
        let since = self.since.as_ref().filter(|since| since.count >= LEAST_NEW_JOBS)?;
        Some(Duration::from_nanos((since.total_ns / since.count as u128) as u64))
    }

    fn follow(&mut self, started: u64, ended: u64, window_capacity: usize) {
        let nanos = ended - started;
        if let Some(since) = &mut self.since {
            if started < since.noticed_at {
                since.clean_run = 0;
            } else {
                since.count += 1;
                since.total_ns += u128::from(nanos);
                since.clean_run += 1;
            }
            self.since.take_if(|since| since.clean_run >= window_capacity);
        }
        if let Some((level, variance)) = self.block.add((nanos as f32 + 1.0).ln()) {
            self.compare(level, variance, ended);
        }
    }

    fn compare(&mut self, level: f32, variance: f32, now: u64) {
        let (past_level, past_variance) = self.past.get_or_insert((level, variance));
        let change = level - *past_level;
        let standard_error = (*past_variance / BLOCK as f32).sqrt();
        if change.abs() > LEAST_SHIFT.max(STANDARD_ERRORS * standard_error) {
            *past_level = level;
            self.since = Some(Since { noticed_at: now, count: 0, total_ns: 0, clean_run: 0 });
        } else {
            *past_level += WEIGHT * change;
            *past_variance += WEIGHT * (variance - *past_variance);
        }
    }
}

impl Block {
    /// Returns the mean and variance of a full block, and starts the next.
    fn add(&mut self, logarithm: f32) -> Option<(f32, f32)> {
        if self.count == 0 {
            self.first = logarithm;
        }
        let offset = logarithm - self.first;
        self.count += 1;
        self.sum += offset;
        self.squares += offset * offset;
        if self.count < BLOCK {
            return None;
        }
        let Self { first, sum, squares, .. } = std::mem::take(self);
        let mean = sum / BLOCK as f32;
        Some((first + mean, (squares / BLOCK as f32 - mean * mean).max(0.0)))
    }
}
