//! The loop of base blocks and trials.

use super::block::{Block, Demand};
use super::guards::Cut;
use super::noise::Noise;
use super::opening::Opening;
use super::rivals::{Advice, Rivals};
use super::search::{CLEAR_GAIN, Room, Search};
use super::stall::Stall;
use super::sums::{Job, Sums};
use super::trial::{Direction, Gain, Trial};
use crate::{Decision, Measurement, Reason, Verdict};

/// The share of the record that each new block leaves, so that it follows slow change.
const MEMORY: f64 = 0.85;
/// After a climb that slowed nothing, this share of the old record still applies.
const CARRIED: f64 = 0.6;
/// A cost that moves by more than this at one threshold means that the world has changed,
const CHANGE: f64 = 0.12;
/// if it also moves by this many standard errors. The test runs at every block.
const SURE_OF_CHANGE: f64 = 3.0;
/// The leap after the opening runs this many jobs, long enough for rare slow ones to show.
const LEAP_JOBS: f64 = 300.0;
/// The first steps after a cut that a guard or a rival forced.
const STEP_AFTER_CUT: f64 = 0.15;

#[derive(Debug, Default)]
pub(super) struct Experiment {
    base: usize,
    /// The base's recent blocks; `None` until one has ended.
    record: Option<Sums>,
    block: Block,
    trial: Option<Trial>,
    fewest_trial_jobs: f64,
    search: Search,
    noise: Noise,
    stall: Stall,
    rivals: Rivals,
}

impl Experiment {
    /// Whether the threshold or its bounds were moved from outside.
    pub(super) fn was_overruled(&self, ended: &Measurement<'_>) -> bool {
        let allowed = |threshold| within_bounds(ended, threshold) == threshold;
        ended.threshold != self.block.threshold
            || !allowed(self.base)
            || self.trial.is_some_and(|trial| !allowed(trial.threshold))
    }

    /// Whether a block has just ended that found short jobs and no queue.
    pub(super) fn is_idle_with_jobs_under(&self, time_ns: u64) -> bool {
        self.block.jobs() == 0.0
            && self.trial.is_none()
            && self.record.is_some_and(|record| record.mean_time() < time_ns as f64)
    }

    /// Makes `base` the base, and forgets what was measured at the last.
    pub(super) fn restart(
        &mut self,
        ended: &Measurement<'_>,
        base: usize,
        why: Reason,
    ) -> Option<Decision> {
        self.base = within_bounds(ended, base);
        (self.record, self.trial, self.search) = (None, None, Search::default());
        self.fewest_trial_jobs = 0.0;
        self.run(ended, self.base, why)
    }

    /// Goes on from the opening, at the `threshold` that it found.
    pub(super) fn begin(
        &mut self,
        ended: &Measurement<'_>,
        opening: &Opening,
        threshold: usize,
    ) -> Option<Decision> {
        let threshold = within_bounds(ended, threshold);
        if threshold <= opening.start {
            return self.restart(ended, threshold, Reason::StartChecked);
        }
        self.noise.learn_sizes(&opening.crowd);
        (self.base, self.record) = (opening.start, Some(opening.crowd));
        (self.trial, self.fewest_trial_jobs) = (Some(Trial::new(threshold, self.base)), LEAP_JOBS);
        self.run(ended, threshold, Reason::StartChecked)
    }

    pub(super) fn observe(&mut self, ended: &Measurement<'_>, job: &Job) -> Option<Decision> {
        self.block.add(job);
        if ended.verdict == Verdict::Overloaded && ended.started_ns >= self.block.began_ns {
            self.block.overloaded += 1.0;
        }
        let on_trial = self.block.threshold != self.base;
        if on_trial {
            self.trial.as_mut()?.jobs += 1.0;
        }
        let complete = self.block.is_complete(&self.noise);
        if let Some(cut) = self.guard(ended, job, complete) {
            return self.cut(ended, cut);
        }
        match (on_trial, complete) {
            (true, _) => self.during_trial(ended, complete),
            (false, true) => self.after_base_block(ended),
            (false, false) => None,
        }
    }

    fn guard(&mut self, ended: &Measurement<'_>, job: &Job, complete: bool) -> Option<Cut> {
        // While a surplus drains, or most slots are free, the threshold is not to blame.
        let to_blame = (ended.threshold / 2 + 1..=ended.threshold).contains(&ended.running);
        if let Some(record) = &self.record
            && to_blame
            && self.stall.is_shown_by(job, record, &self.noise)
        {
            return Some(Cut::for_stall(ended));
        }
        Cut::for_verdicts(&self.block)
            .or_else(|| complete.then(|| Cut::for_time(ended, &self.block.settled))?)
    }

    fn cut(&mut self, ended: &Measurement<'_>, cut: Cut) -> Option<Decision> {
        if self.block.threshold > self.base {
            self.search.lost(&self.trial.take()?, Gain::RUINOUS);
            return self.run(ended, self.base, cut.reason);
        }
        let decision = self.restart(ended, cut.threshold, cut.reason);
        if cut.reason != Reason::Stalled {
            self.search = Search::after_change(STEP_AFTER_CUT);
        }
        decision
    }

    fn during_trial(&mut self, ended: &Measurement<'_>, complete: bool) -> Option<Decision> {
        let (trial, record) = (self.trial.as_mut()?, self.record.as_ref()?);
        if !complete || trial.jobs < self.fewest_trial_jobs {
            let gain = trial.early_loss(&self.block.all(), record, &self.noise)?;
            return self.conclude(ended, gain);
        }
        self.noise.learn_block(&self.block);
        trial.add(&self.block.settled);
        match trial.judge(record, &self.noise, self.search.most_blocks()) {
            Some(gain) => self.conclude(ended, gain),
            None if trial.sums.successes > record.successes => {
                self.run(ended, self.base, Reason::TrialUnclear)
            }
            None => self.run(ended, ended.threshold, Reason::TrialUnclear),
        }
    }

    fn conclude(&mut self, ended: &Measurement<'_>, gain: Gain) -> Option<Decision> {
        let trial = self.trial.take()?;
        self.fewest_trial_jobs = 0.0;
        self.noise.learn_gain(trial.direction(), gain);
        if trial.direction() == Direction::Up {
            self.rivals.note_upward_gain(gain.value);
        }
        if gain.favours != trial.direction() {
            self.search.lost(&trial, gain);
            let reason = match gain.favours {
                Direction::Up => Reason::LowerCostThroughput { gain: gain.value },
                Direction::Down => Reason::HigherDidNotPay { gain: gain.value },
            };
            return self.run(ended, self.base, reason);
        }
        self.search.won(&trial, gain);
        let carried = if gain.value > CLEAR_GAIN { CARRIED } else { 0.0 };
        (self.base, self.record) =
            (trial.threshold, Some(self.record?.blend(carried, &trial.sums)));
        self.choose_next(ended)
    }

    fn after_base_block(&mut self, ended: &Measurement<'_>) -> Option<Decision> {
        let block = self.block.settled;
        self.search.rest(block.jobs());
        if let Some(record) = &self.record {
            let spread = self.noise.log.max(record.log_variance());
            let (now, then) = (block.typical_cost(spread), record.typical_cost(spread));
            let (gap, variance) = (now.value - then.value, now.variance + then.variance);
            let limit = CHANGE + SURE_OF_CHANGE * (variance + self.noise.drift()).sqrt();
            self.noise.learn_drift(gap, variance);
            if gap.abs() > limit {
                // This block straddles the change, so the new record starts with the next.
                (self.record, self.trial, self.search) = (None, None, Search::after_change(gap));
                return self.run(ended, self.base, Reason::TrialUnclear);
            }
        }
        self.noise.learn_block(&self.block);
        self.record = Some(self.record.unwrap_or_default().blend(MEMORY, &block));
        self.choose_next(ended)
    }

    fn choose_next(&mut self, ended: &Measurement<'_>) -> Option<Decision> {
        let (base, demand) = (self.base, self.block.demand());
        let mut advice = Advice::Hold;
        if demand == Demand::Pressing {
            let mut cost = self.block.settled.typical_cost(self.noise.log);
            cost.variance += self.noise.drift();
            advice = self.rivals.advise(base, cost);
        }
        let highest = match advice {
            Advice::Search => ended.settings.maximum_threshold(),
            Advice::Hold => base,
            Advice::Return(threshold) => return self.restart(ended, threshold, Reason::NotShared),
            Advice::GiveWay(threshold) => {
                return self.cut(ended, Cut { threshold, reason: Reason::GivingWay });
            }
        };
        let in_use = (self.block.settled.mean_running().round() as usize).min(base);
        let lowest =
            if demand == Demand::Light { base } else { ended.settings.minimum_threshold() };
        let unfinished = self.trial.filter(|trial| (lowest..=highest).contains(&trial.threshold));
        let room = Room { lowest, in_use, base, highest };
        self.trial = unfinished.or_else(|| self.search.next(room, &self.noise));
        let threshold = self.trial.map_or(base, |trial| trial.threshold);
        let reason = if threshold > base { Reason::TryingHigher } else { Reason::TryingLower };
        self.run(ended, threshold, reason)
    }

    /// Starts a block at `threshold`.
    fn run(
        &mut self,
        ended: &Measurement<'_>,
        threshold: usize,
        reason: Reason,
    ) -> Option<Decision> {
        let moved = threshold != ended.threshold;
        let slots = if ended.saw_queue { threshold } else { ended.running.min(threshold) };
        let warm_up = if moved { self.noise.warm_up(slots) } else { 0.0 };
        self.block = Block::new(threshold, ended.ended_ns, warm_up, self.noise.block_length(slots));
        moved.then_some(Decision { threshold, reason })
    }
}

fn within_bounds(ended: &Measurement<'_>, threshold: usize) -> usize {
    threshold.min(ended.settings.maximum_threshold()).max(ended.settings.minimum_threshold())
}
