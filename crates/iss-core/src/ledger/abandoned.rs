//! What abandoned jobs say about the back end: whether it is overloaded, how much of their work it
//! may still be doing, and how fast slots come free.

use std::time::Duration;

use iss_stats::Window;

use super::Ended;
use super::patience::DOOMED_SHARE;
use crate::Verdict;
use crate::verdict::Ending;

/// The weight of the latest job in the moving means: they cover about a default window.
const WEIGHT: f64 = 0.01;
/// Under this share of abandoned jobs, they are forgotten.
const NEGLIGIBLE: f64 = 0.001;
/// A caller who leaves before this quantile of the successes' times did not time out: it hedged.
const SLOW_SUCCESS: f64 = 0.9;
/// Up to this share of the jobs may outlast their callers whatever the load, for being huge.
const HUGE_SHARE: f64 = 0.08;
/// This many beyond that share mean overload. The count stops at twice this, so that it soon clears.
const TOO_MANY: f64 = 3.0;

#[derive(Default)]
pub(super) struct Abandoned {
    /// Their share of the recent jobs.
    share: f64,
    /// Their part of the recent jobs' mean slot time, in seconds.
    slot_time: f64,
    /// Jobs that were too slow for their callers, beyond `HUGE_SHARE`.
    too_slow: f64,
    /// How many the back end is taken to be still working on. Their ends cannot be seen, so each
    /// job that finishes stands for one.
    lingering: usize,
    longest_age: Duration,
    /// That quantile, and how many more jobs may finish before it is read again.
    slow_success: (Option<Duration>, usize),
}

impl Abandoned {
    pub(super) fn are_forgotten(&self) -> bool {
        self.share == 0.0
    }

    /// The slots to keep from new jobs. One abandoned job alone takes none: it may just be huge.
    pub(super) fn slots_withheld(&self) -> usize {
        self.lingering.saturating_sub(1)
    }

    /// The longest that any of their callers stayed.
    pub(super) fn longest_age(&self) -> Duration {
        self.longest_age
    }

    /// Hears of a job that was not abandoned.
    pub(super) fn note_finished(&mut self, job: &Ended) {
        self.fade();
        self.slow_success.1 = self.slow_success.1.saturating_sub(1);
        if job.ending != Ending::Judged(Verdict::Overloaded) {
            self.lingering = self.lingering.saturating_sub(1);
        }
        if self.share < NEGLIGIBLE && self.lingering == 0 {
            *self = Self::default();
        }
    }

    /// Hears of an abandoned job, on an instance of so many `slots`. Returns whether it says that
    /// those are too many for the back end.
    pub(super) fn note_abandoned(&mut self, job: &Ended, successes: &Window, slots: usize) -> bool {
        let ran = Duration::from_nanos(job.ended - job.started);
        let waited = Duration::from_nanos(job.waited.unwrap_or(0));
        let age = waited.saturating_add(ran);
        self.fade();
        self.share += WEIGHT;
        self.slot_time += WEIGHT * ran.as_secs_f64();
        self.longest_age = self.longest_age.max(age);

        let timed_out = Some(age) > self.slow_success(successes);
        // With every other slot withheld it was only testing the back end, and says nothing new.
        let ran_alone = self.lingering >= slots;
        self.lingering = slots.min(self.lingering + usize::from(timed_out));
        let was_too_slow = timed_out && waited <= age.mul_f64(DOOMED_SHARE);
        self.too_slow = (self.too_slow + f64::from(was_too_slow)).min(2.0 * TOO_MANY);
        was_too_slow && self.too_slow > TOO_MANY && !ran_alone
    }

    /// The mean time for which a job holds its slot, if the others hold it for `usual`.
    pub(super) fn mean_slot_time(&self, usual: Option<Duration>) -> Option<Duration> {
        if self.are_forgotten() {
            return usual;
        }
        let seconds = usual.map_or(self.slot_time / self.share, |usual| {
            (1.0 - self.share) * usual.as_secs_f64() + self.slot_time
        });
        Duration::try_from_secs_f64(seconds).ok()
    }

    /// A window can be huge, so it is read only once a quarter of it is new.
    fn slow_success(&mut self, successes: &Window) -> Option<Duration> {
        if self.slow_success.1 == 0 {
            let samples = successes.snapshot();
            self.slow_success = (samples.quantile(SLOW_SUCCESS), samples.count().div_ceil(4));
        }
        self.slow_success.0
    }

    fn fade(&mut self) {
        self.share *= 1.0 - WEIGHT;
        self.slot_time *= 1.0 - WEIGHT;
        self.too_slow = (self.too_slow - HUGE_SHARE).max(0.0);
    }
}
