//! Choosing the next block's threshold: the best one known, or a trial beside it.
//!
//! Steps are logs of ratios.

use super::belief::Belief;
use super::sums::SPARE_SLOTS;
use crate::{Decision, Reason};

/// How far past the safe threshold to go. It is short, because a step over a cliff is dear.
const STEP_UP: f64 = 0.59;
/// Mixed jobs make each block slow, so they take longer steps.
const STEP_UP_PER_DEVIATION: f64 = 0.29;
/// Multiplies the threshold in the longest step up, so that a stall is judged against like jobs.
/// The way back from a trial may be longer.
const MOST_UP: f64 = 2.4;
/// The longest step down. The worst it can do is to halve throughput for a block.
const STEP_DOWN: f64 = 0.66;
/// A trial upwards should move the cost by this many standard errors. It may meet a cliff.
const TRIAL_UP: f64 = 0.67;
/// The same downwards, where the loss is known and gentle.
const TRIAL_DOWN: f64 = 1.4;
/// A trial downwards also goes to this quantile of the knee: a short one would leave a plateau far
/// past its knee looking like a smooth curve just at it.
const FAR_DOWN: f64 = 0.23;
/// The length of a trial upwards on a curve that is surely smooth.
const FAR_UP: f64 = 0.29;
/// The shortest trial: about a rung of the belief's ladder.
const SHORTEST_TRIAL: f64 = 0.062;
/// The longest trial, however noisy the jobs.
const LONGEST_TRIAL: f64 = 0.4;
/// The chance of a knee past the trial upwards that makes it worth running.
const DOUBT_UP: f64 = 0.32;
/// It takes less doubt when the trial is longer than this: from 1 to 2 may double throughput.
const HIGH_STAKE: f64 = 0.26;
/// The chance that makes a trial downwards worth running.
const DOUBT_DOWN: f64 = 0.061;

/// It takes more doubt when the trial is longer than this: from 2 to 1 may halve throughput.
const DEAR_FALL: f64 = 0.45;

/// Very short jobs on a few slots go to this quantile of the knee,
const GENEROUS: f64 = 0.7;
/// and need this many times the doubt for a trial downwards.
const RELUCTANT: f64 = 4.0;

/// The block that has just ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Situation {
    pub(super) threshold: f64,
    /// The threshold before that one.
    pub(super) previous: f64,
    /// The most slots that callers would use.
    pub(super) wanted: f64,
    pub(super) lowest: f64,
    pub(super) highest: f64,
    /// The standard error of its cost.
    pub(super) error: f64,
    /// The deviation of its jobs.
    pub(super) deviation: f64,
    /// Whether they are so short that a spare slot adds next to no delay.
    pub(super) is_short: bool,
}

pub(super) fn next(belief: &Belief, now: Situation) -> Decision {
    let highest = now.highest.min((now.threshold * MOST_UP).round().max(now.previous));
    let reach = (belief.safe() + STEP_UP + STEP_UP_PER_DEVIATION * now.deviation).exp();
    let floor = now.threshold.min(now.wanted) / STEP_DOWN.exp();
    let wants_spare = now.is_short && now.threshold <= SPARE_SLOTS;
    let knee =
        if wants_spare { belief.quantile(GENEROUS).max(belief.best()) } else { belief.best() };
    let best = knee.exp().min(reach).max(floor).round().min(highest).max(now.lowest);
    let ratio = |step: f64| step.clamp(SHORTEST_TRIAL, LONGEST_TRIAL).exp();

    let up = (best * ratio(TRIAL_UP * now.error / belief.slope())).round().max(best + 1.0);
    let up = up.min(highest);
    let may_rise = best < up && up <= reach.max(best + 1.0) && now.threshold <= best;
    let doubt_needed = DOUBT_UP * (HIGH_STAKE / (up / best).ln()).min(1.0);
    let doubt_up =
        f64::from(may_rise) * (1.0 - belief.chance_up_to((up - 0.5).ln())) / doubt_needed;

    // Under a smooth knee a trial loses little, so it can go further, on less doubt.
    let price = belief.loss_under();
    let used = best.min(now.wanted);
    let step = (TRIAL_DOWN * now.error).max(used.ln() - belief.quantile(FAR_DOWN * price));
    let down = (used / ratio(step)).round().min(used - 1.0).max(now.lowest);
    let stake = ((used / down).ln() / DEAR_FALL).max(if wants_spare { RELUCTANT } else { 1.0 });
    let may_fall = down < used && now.threshold >= used;
    let doubt_down =
        f64::from(may_fall) * belief.chance_up_to(down.ln()) / (DOUBT_DOWN * price * stake);

    let (threshold, reason) = if doubt_down > doubt_up.max(1.0) {
        (down, Reason::TryingLower)
    } else if doubt_up > 1.0 {
        // A smooth curve bends too slowly for a short trial to show, and a long one costs little.
        let far = (best * (FAR_UP * belief.chance_of_smooth().powi(2)).exp()).round();
        (up.max(far).min(highest), Reason::TryingHigher)
    } else {
        (best, Reason::NearKnee { knee: knee.exp().round() as usize })
    };
    Decision { threshold: threshold as usize, reason }
}
