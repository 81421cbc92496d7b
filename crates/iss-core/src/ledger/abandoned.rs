//! What abandoned jobs say about the back end: how much of their work it may still be doing, whether
//! it is overloaded, and how fast slots come free.
//!
//! The end of abandoned work cannot be seen. So each caller who times out adds one *lingering* job,
//! and each job that finishes takes some away: more the further it stayed within the time-out, since
//! it shows that the back end has that much to spare. Time-outs that come of load make the count
//! grow. Those that do not, as of huge jobs or a dead dependency, are outweighed by quick successes.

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
/// The least that a success takes away. Where every one is a near miss, a quarter may time out.
const LEAST_RELIEF: f64 = 1.0 / 3.0;
/// A success is *quick* if it would fit this many times into the time-out. A job that one of those
/// has overtaken was not held up by load.
const QUICK: f64 = 8.0;
/// This many lingering jobs mean overload.
const TOO_MANY: f64 = 4.0;

/// What one abandoned job says about the back end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    /// It was dropped early, or had waited too long to stand a chance.
    Nothing,
    /// It would have taken at least as long as it ran.
    SlowJob,
    /// The threshold is too high.
    Overload,
}

#[derive(Default)]
pub(super) struct Abandoned {
    /// Their share of the recent jobs.
    share: f64,
    /// Their part of the recent jobs' mean slot time, in seconds.
    slot_time: f64,
    lingering: f64,
    last_quick_start: u64,
    /// About the age at which the latest caller timed out.
    time_out: Duration,
    /// That quantile, and how many more jobs may finish before it is read again.
    slow_success: (Option<Duration>, usize),
}

impl Abandoned {
    pub(super) fn are_forgotten(&self) -> bool {
        self.share == 0.0
    }

    /// The slots to keep from new jobs. One abandoned job alone takes none: it may just be huge.
    pub(super) fn slots_withheld(&self) -> usize {
        (self.lingering as usize).saturating_sub(1)
    }

    pub(super) fn crowd_the_back_end(&self) -> bool {
        self.lingering >= TOO_MANY
    }

    pub(super) fn time_out(&self) -> Duration {
        self.time_out
    }

    /// No job has ended for long, and not for want of the withheld slots. The back end has had its time.
    pub(super) fn note_idle(&mut self) {
        self.lingering = 0.0;
    }

    /// Hears of a job that was not abandoned.
    pub(super) fn note_finished(&mut self, job: &Ended) {
        self.fade();
        self.slow_success.1 = self.slow_success.1.saturating_sub(1);
        let relief = match job.ending {
            Ending::Judged(Verdict::Success) => {
                let spare =
                    self.time_out.as_nanos() as f64 / (job.ended - job.started).max(1) as f64;
                if spare > QUICK {
                    self.last_quick_start = self.last_quick_start.max(job.started);
                }
                // Half at most, because any one job may be quick by being small.
                (spare - 1.0).clamp(LEAST_RELIEF, (self.lingering / 2.0).max(1.0))
            }
            Ending::Judged(Verdict::Overloaded) => 0.0,
            _ => 1.0,
        };
        self.lingering = (self.lingering - relief).max(0.0);
        if self.share < NEGLIGIBLE && self.lingering == 0.0 {
            *self = Self::default();
        }
    }

    /// Hears of an abandoned job, on an instance of so many `slots`.
    pub(super) fn note_abandoned(
        &mut self,
        job: &Ended,
        successes: &Window,
        slots: usize,
    ) -> Meaning {
        let ran = Duration::from_nanos(job.ended - job.started);
        let waited = Duration::from_nanos(job.waited.unwrap_or(0));
        let age = waited.saturating_add(ran);
        self.fade();
        self.share += WEIGHT;
        self.slot_time += WEIGHT * ran.as_secs_f64();
        if Some(age) <= self.slow_success(successes) {
            return Meaning::Nothing;
        }
        // Amid other time-outs, one stream that is closed after an hour is not what callers wait.
        self.time_out =
            if self.lingering > 0.0 { age.min(self.time_out.saturating_mul(2)) } else { age };
        // Past this the one job that still runs is only testing the back end, and says nothing new.
        let most = (slots as f64).max(2.0 * TOO_MANY);
        let is_news = self.lingering < most;
        self.lingering = (self.lingering + 1.0).min(most);
        if !is_news || waited > age.mul_f64(DOOMED_SHARE) {
            Meaning::Nothing
        } else if self.crowd_the_back_end() && self.last_quick_start <= job.started {
            Meaning::Overload
        } else {
            Meaning::SlowJob
        }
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
    pub(super) fn slow_success(&mut self, successes: &Window) -> Option<Duration> {
        if self.slow_success.1 == 0 {
            let samples = successes.snapshot();
            self.slow_success = (samples.quantile(SLOW_SUCCESS), samples.count().div_ceil(4));
        }
        self.slow_success.0
    }

    fn fade(&mut self) {
        self.share *= 1.0 - WEIGHT;
        self.slot_time *= 1.0 - WEIGHT;
    }
}
