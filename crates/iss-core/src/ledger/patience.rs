//! Learning how long callers wait, from the slots that are spent on callers who then leave.
//!
//! Callers who leave at random, after a mean time `T`, waste `execution time / T` of the slots however
//! short the queue is. A limit on waiting pays only if more than that is wasted, which is when
//!
//! ```text
//! the waits of the abandoned jobs  >  the execution times of the others
//! ```
//!
//! The excess is summed, and never falls below zero (a cumulative-sum test). A job that is dropped
//! early by design, or that is too large for any time-out, adds only its short wait. A caller who
//! leaves the queue wastes no slot, and adds nothing.
//!
//! In a long batch every wait is long, whatever a job is dropped for. So the test starts again when a
//! job finishes later than any of the abandoned ones would have, unless callers are leaving the queue
//! too: then some are just more patient than others.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Ended;
use crate::clock::nanos;

/// The share of the patience, less a job's execution time, that a new caller may be estimated to wait.
const WAIT_SHARE: f64 = 0.25;
/// A caller who has waited this share of the patience is not started.
pub(super) const DOOMED_SHARE: f64 = 0.5;
/// One who is still there after this many patiences is plainly of another kind, and is started.
const OTHER_KIND: f64 = 2.0;
/// The test needs an excess of this many patiences, plus one for each running job.
const FIRST_PROOF: f64 = 2.0;
/// It needs this many if overload has outlasted a round of jobs, or the patience has just been in force.
const SHORT_PROOF: f64 = 1.5;
/// A limit that works leaves no hang-ups to learn from, so it lapses after this many patiences.
const FIRST_TERM: u64 = 12;
/// Each time that callers then hang up as before, the term doubles, up to this.
const LONGEST_TERM: u64 = 48;

#[derive(Default)]
pub(super) struct Patience {
    evidence: Option<Evidence>,
    learnt: Option<Learnt>,
}

/// The jobs abandoned since the excess was last zero. Times are in nanoseconds.
#[derive(Default)]
struct Evidence {
    excess: f64,
    began: u64,
    most_running: u32,
    saw_overload: bool,
    /// The greatest age at which one would have finished, had it been an ordinary job.
    oldest: u64,
    /// The greatest age at which a caller has left the queue.
    oldest_leaver: u64,
    /// By the power of two of their age: the sum of their delays, and of delay times age.
    ages: BTreeMap<u32, (f64, f64)>,
}

impl Evidence {
    /// About the median age, weighted by delay. So neither early hedges nor a rare caller with a
    /// far longer time-out moves it.
    fn typical_age(&self) -> f64 {
        let mut left = self.ages.values().map(|(delays, _)| delays).sum::<f64>() / 2.0;
        let median = self.ages.values().find(|(delays, _)| {
            left -= delays;
            left <= 0.0
        });
        median.map_or(0.0, |(delays, ages)| ages / delays)
    }
}

/// How long callers were found to wait. Times are in nanoseconds.
#[derive(Clone, Copy)]
pub(crate) struct Learnt {
    typical: u64,
    at: u64,
    /// How many patiences it stays in force.
    term: u64,
}

impl Patience {
    pub(super) fn learnt(&self) -> Option<Learnt> {
        self.learnt
    }

    /// Hears of a job that was not abandoned.
    pub(super) fn note_finished(&mut self, job: &Ended) {
        let ran = job.ended - job.started;
        self.evidence.take_if(|evidence| {
            evidence.excess -= ran as f64;
            let outlived = job.waited.unwrap_or(0).saturating_add(ran) > evidence.oldest;
            evidence.excess <= 0.0 || (outlived && evidence.oldest_leaver < evidence.oldest / 2)
        });
    }

    pub(super) fn note_left_queue(&mut self, age: u64) {
        if let Some(evidence) = &mut self.evidence {
            evidence.oldest_leaver = evidence.oldest_leaver.max(age);
        }
    }

    /// Whether there is no excess for a finished job to take back.
    pub(super) fn is_at_rest(&self) -> bool {
        self.evidence.is_none()
    }

    /// Hears of an abandoned job. An ordinary one runs for up to `ordinary`. Returns the patience,
    /// if that has proved one.
    pub(super) fn note_abandoned(
        &mut self,
        job: &Ended,
        means_overload: bool,
        ordinary: Option<Duration>,
    ) -> Option<Learnt> {
        let (waited, now) = (job.waited.unwrap_or(0), job.ended);
        let age = waited.saturating_add(now - job.started);
        // In an overloaded back end, a job's time there is a wait too.
        let delay =
            Some(if means_overload { age } else { waited }).filter(|&delay| delay > 0)? as f64;
        let evidence =
            self.evidence.get_or_insert_with(|| Evidence { began: now, ..Evidence::default() });
        evidence.excess += delay;
        evidence.most_running = evidence.most_running.max(job.running);
        evidence.saw_overload |= means_overload;
        let ordinary = ordinary.filter(|_| !means_overload).map_or(u64::MAX, nanos);
        evidence.oldest = evidence.oldest.max(age.min(waited.saturating_add(ordinary)));
        let (delays, ages) = evidence.ages.entry(age.ilog2()).or_default();
        (*delays, *ages) = (*delays + delay, *ages + delay * age as f64);

        let typical = evidence.typical_age();
        let confirmed = self
            .learnt
            .filter(|old| old.terms_since(now) < 2 && typical > old.typical as f64 / 2.0);
        // A crowd that leaves all at once loses one round of jobs, which proves nothing.
        let goes_on = evidence.saw_overload && job.started >= evidence.began;
        let proof = if confirmed.is_some() || goes_on {
            SHORT_PROOF
        } else {
            FIRST_PROOF + f64::from(evidence.most_running)
        };
        if evidence.excess < proof * typical {
            return None;
        }
        let term = match confirmed {
            None => FIRST_TERM,
            Some(old) if old.is_in_force(now) => old.term,
            Some(old) => LONGEST_TERM.min(2 * old.term),
        };
        *self = Self {
            evidence: None,
            learnt: Some(Learnt { typical: typical as u64, at: now, term }),
        };
        self.learnt
    }
}

impl Learnt {
    pub(crate) fn typical(&self) -> Duration {
        Duration::from_nanos(self.typical)
    }

    /// The longest estimated wait that a new caller is accepted with, while this is in force.
    pub(super) fn wait_limit(&self, now: u64, execution_time: Duration) -> Option<Duration> {
        let spare = self.typical().saturating_sub(execution_time);
        self.is_in_force(now).then(|| spare.mul_f64(WAIT_SHARE))
    }

    /// Whether a caller who was `sent` then is likely to leave before its job could end.
    pub(crate) fn dooms(&self, sent: u64, now: u64) -> bool {
        let patiences = now.saturating_sub(sent) as f64 / self.typical as f64;
        patiences > DOOMED_SHARE && patiences < OTHER_KIND && self.is_in_force(now)
    }

    fn is_in_force(&self, now: u64) -> bool {
        self.terms_since(now) == 0
    }

    /// The distance either way, in case the processor's counter has been reset.
    fn terms_since(&self, now: u64) -> u64 {
        now.abs_diff(self.at) / self.typical.saturating_mul(self.term).max(1)
    }
}
