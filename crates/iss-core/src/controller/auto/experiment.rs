//! The loop: run a block, learn from it, choose the next.

use super::belief::Belief;
use super::block::{Block, Demand};
use super::choice::{self, Situation};
use super::guards::{self, Guards};
use super::noise::Noise;
use super::opening::Opening;
use super::point::Point;
use super::rivals::Rivals;
use super::stall::Stall;
use super::sums::{Job, SCHEDULED_NS, Sums};
use super::survey::Survey;
use crate::{Decision, Measurement, Reason};

/// The share of the record that each new block at the same threshold leaves.
const MEMORY: f64 = 0.7;
/// Multiplies the number running after a stall. Climbing back costs less than thrashing on.
const STALL_CUT: f64 = 0.3;
/// A rise is given up in mid-block if the cost grows by more than the rise itself, and than this,
const PLAINLY_SLOWER: f64 = 0.32;
/// by this many standard errors.
const SURE_OF_SLOWER: f64 = 1.8;
/// The variance added to a cost whose jobs ran partly under another threshold.
const UNSETTLED: f64 = 0.03;
/// The leap after the opening runs this many jobs, long enough for rare slow ones to show.
const LEAP_JOBS: f64 = 420.0;
/// The first jobs to end hold no slow ones, so the pace may truly be this many times theirs.
const UNSEEN_SLOW_JOBS: f64 = 4.7;
/// A relative variance over this means that a few jobs take most of the time.
const RARE_SLOW_JOBS: f64 = 2.0;
/// The share of jobs that see a queue when it is a standing one.
const STANDING: f64 = 0.9;

#[derive(Debug, Default)]
pub(super) struct Experiment {
    block: Block,
    /// The threshold before this block's.
    previous: usize,
    /// The latest complete blocks at one threshold.
    record: Option<Sums>,
    belief: Belief,
    /// The maximum threshold that the belief was made for.
    maximum: usize,
    noise: Noise,
    stall: Stall,
    guards: Guards,
    rivals: Rivals,
    survey: Survey,
}

impl Experiment {
    /// Whether the threshold or its maximum was moved from outside.
    pub(super) fn was_overruled(&self, ended: &Measurement<'_>) -> bool {
        ended.threshold != self.block.threshold
            || self.maximum != ended.settings.maximum_threshold()
    }

    /// Whether a block has just ended, and found jobs that are not worth watching.
    pub(super) fn may_doze(&self) -> bool {
        self.block.jobs() == 0.0 && self.record.is_some_and(|record| record.are_cheap())
    }

    /// Goes on from a threshold that no block led to.
    pub(super) fn resume(
        &mut self,
        ended: &Measurement<'_>,
        decision: Decision,
    ) -> Option<Decision> {
        if self.maximum != ended.settings.maximum_threshold() {
            self.maximum = ended.settings.maximum_threshold();
            self.belief = Belief::new(self.maximum);
        }
        self.record = None;
        let decision = self.end_stay(decision);
        self.run(ended, Some(decision))
    }

    /// Goes on from the opening, at the `threshold` that it found.
    pub(super) fn begin(
        &mut self,
        ended: &Measurement<'_>,
        opening: &Opening,
        threshold: usize,
    ) -> Option<Decision> {
        for (running, cost) in opening.costs(ended.threshold) {
            self.belief.hear((running as f64).ln(), [Some(cost), None], 0.0);
        }
        self.noise.learn_sizes(&opening.crowd);
        let decision = self.run(ended, Some(Decision { threshold, reason: Reason::StartChecked }));
        self.previous = self.block.threshold.min(opening.start);
        if self.block.threshold > opening.start {
            let mut crowd = opening.crowd;
            crowd.area *= UNSEEN_SLOW_JOBS;
            self.record = Some(crowd);
            self.block.last_at_least(LEAP_JOBS);
        }
        decision
    }

    pub(super) fn observe(&mut self, ended: &Measurement<'_>, job: &Job) -> Option<Decision> {
        self.block.add(job);

        let decision = if self.stall.is_shown_by_verdict(ended.verdict) {
            self.guards = Guards::default();
            let cut = self.cut_after_stall(self.block.threshold);
            Some(self.end_stay(cut))
        } else if let Some(cut) = self.guards.check_verdicts(ended, &self.block) {
            self.record = None;
            Some(self.end_stay(cut))
        } else if self.block.is_complete(self.noise.coverage) {
            self.end_block(ended)
        } else if let Some(times) = self.survey.times_the_knee() {
            // Until the stay has a record of its own, its jobs are expected to take that much longer.
            let times = if self.previous == self.block.threshold { 1.0 } else { times };
            if !self.is_stalled(&Job { area: job.area / times, ..*job })
                || self.survey.forgives_stall()
            {
                return None;
            }
            Some(self.end_stay(Decision { threshold: ended.threshold, reason: Reason::Stalled }))
        } else {
            Some(self.check_stall(job).or_else(|| self.check_rise())?)
        };
        // A choice to stay is passed on too, or it would lapse with the long holders that led to it.
        self.run(ended, decision).or(decision.filter(|same| same.threshold == ended.threshold))
    }

    /// Ends any stay far above the knee, and keeps `decision` at or under where that began.
    fn end_stay(&mut self, decision: Decision) -> Decision {
        let Some(home) = self.survey.leave() else { return decision };
        self.record = Some(home);
        let threshold = decision.threshold.min(home.mean_running().round() as usize);
        Decision { threshold, ..decision }
    }

    fn is_stalled(&mut self, job: &Job) -> bool {
        let shows = |record| self.stall.is_shown_by(job, self.block.threshold, record, &self.noise);
        self.record.as_ref().is_some_and(shows)
    }

    fn check_stall(&mut self, job: &Job) -> Option<Decision> {
        // After a cut the slow jobs are the ones left, and may fill every slot for a while.
        let spread = self.noise.relative_with(self.record.as_ref()?);
        let slow_ones_left = self.block.threshold < self.previous && spread > RARE_SLOW_JOBS;
        if slow_ones_left || !self.is_stalled(job) {
            return None;
        }
        Some(self.cut_after_stall(job.running))
    }

    fn cut_after_stall(&mut self, running: usize) -> Decision {
        self.record = None;
        let slots = (running as f64).ln();
        let threshold = if self.block.threshold > self.previous {
            self.belief.doubt_from(slots);
            self.previous
        } else {
            self.belief.collapse(slots);
            (running as f64 * STALL_CUT) as usize
        };
        Decision { threshold, reason: Reason::Stalled }
    }

    /// Gives up a rise that has met a cliff. The first jobs flatter a rise, so none wins early.
    fn check_rise(&mut self) -> Option<Decision> {
        let record = self.record.filter(|_| self.block.threshold > self.previous)?;
        let jobs = Some(self.block.all()).filter(|jobs| jobs.successes >= 4.0)?;
        let (now, then) = (jobs.typical_cost(self.noise.log), record.typical_cost(self.noise.log));
        let error = (now.variance + then.variance + self.noise.drift()).sqrt();
        let rise = (self.block.threshold as f64 / self.previous as f64).ln();
        if now.value - then.value <= rise.max(PLAINLY_SLOWER) + SURE_OF_SLOWER * error {
            return None;
        }
        let cost = now.widened(UNSETTLED + self.noise.drift());
        self.belief.hear(jobs.mean_running().ln(), [Some(cost), None], 0.0);
        self.record = None;
        let reason = Reason::HigherWasSlower { times: (now.value - then.value).exp() };
        Some(Decision { threshold: self.previous, reason })
    }

    fn end_block(&mut self, ended: &Measurement<'_>) -> Option<Decision> {
        let jobs = self.block.settled;
        if self.noise.is_surprised_by(&jobs) {
            // What came before lacked the slow jobs, and would make every threshold look worse.
            self.belief.reconsider();
            self.rivals = Rivals::default();
        }
        let earlier = self.record.filter(|_| self.previous == self.block.threshold);
        self.noise.learn(&self.block, earlier.as_ref());
        let record = *self.record.insert(earlier.unwrap_or_default().blend(MEMORY, &jobs));
        let demand = self.block.demand(&record);
        if demand != Demand::Pressing {
            // With no queue there is nothing to bid for, and by the next one jobs may have changed.
            self.rivals = Rivals::default();
        }
        if demand != Demand::Light {
            let costs = self.noise.costs(&jobs).map(Some);
            self.belief.hear(jobs.mean_running().ln(), costs, self.noise.wander());
            self.noise.bypass = self.belief.chance_of_bypass();
        }
        if let Some(cut) = self.guards.check_time(ended, &jobs) {
            return Some(self.end_stay(cut));
        }
        self.survey.is_refusing = ended.saw_refusal;
        if self.survey.times_the_knee().is_none() {
            return self.choose(ended, demand);
        }
        if ended.saw_refusal && self.survey.has_paid() {
            // The delay that came with it was this instance's own, so there is no race to hold back.
            self.rivals = Rivals::default();
        }
        let back = Decision { threshold: ended.threshold, reason: Reason::BackFromFarHigher };
        (!self.survey.stay_pays(&jobs, &self.noise)).then(|| self.end_stay(back))
    }

    fn choose(&mut self, ended: &Measurement<'_>, demand: Demand) -> Option<Decision> {
        let (jobs, threshold) = (&self.block.settled, ended.threshold as f64);
        let ceiling = self.guards.lift_ceiling().min(self.maximum as f64);
        // With no queue a higher threshold would go untested, so there is never a rise.
        let (wanted, highest) = match demand {
            Demand::Pressing => (f64::INFINITY, ceiling),
            Demand::Steady => (jobs.mean_running().round(), threshold),
            Demand::Light => return None,
        };
        if let Some(threshold) = self.survey.look_below(jobs, &self.belief) {
            return Some(Decision { threshold, reason: Reason::TryingLower });
        }
        let (previous, lowest) = (self.previous as f64, ended.settings.minimum_threshold() as f64);
        let (error, deviation) = (self.noise.error(jobs), self.noise.spread().sqrt());
        let is_short = jobs.mean_log() < SCHEDULED_NS.ln();
        let now =
            Situation { threshold, previous, wanted, lowest, highest, error, deviation, is_short };
        let chosen = choice::next(&self.belief, now);
        if jobs.queued_share() < STANDING {
            return Some(chosen);
        }
        let limit =
            self.rivals.limit(Point::of(jobs), self.belief.best(), &self.noise, ended.saw_refusal);
        let limit = limit.filter(|&limit| limit < chosen.threshold);
        let room = highest.min(guards::slots_within_time(ended, jobs));
        let far = self.survey.look_above(jobs, limit.is_some(), &self.belief, &self.noise, room);
        Some(match (far, limit) {
            (Some(threshold), _) => Decision { threshold, reason: Reason::TryingFarHigher },
            (None, Some(threshold)) => Decision { threshold, reason: Reason::ClimbDidNotPay },
            (None, None) => chosen,
        })
    }

    /// Starts the next block, at the same threshold if there is no `decision`.
    fn run(&mut self, ended: &Measurement<'_>, decision: Option<Decision>) -> Option<Decision> {
        let wanted = decision.map_or(ended.threshold, |decision| decision.threshold);
        let threshold = wanted.min(self.maximum).max(ended.settings.minimum_threshold());
        self.previous = ended.threshold;
        self.block = Block::after(ended, threshold, &self.noise);
        (threshold != ended.threshold).then_some(Decision { threshold, ..decision? })
    }
}
