//! Where the knee may be, given every block so far.
//!
//! There is one guess for each knee on a ladder and each [`Shape`]. A guess explains a block as its
//! own *level*, the cost with no load, plus its shape's slowdown, and is weighed by how well that
//! fits. No level is trusted for good: it may wander or jump, so only differences between nearby
//! blocks say much. And the knee may move, so every guess gets back a little weight at each block.

use std::iter::successors;

use super::estimate::Estimate;
use super::shape::{SHAPES, Shape};

/// The log of the ratio between two knees on the ladder, which is how closely one is found.
const RUNG: f64 = 0.06;
/// Caps a rung's share of the prior, or knees of 1 and 2 would take a sixth of it.
const WIDEST_RUNG: f64 = 0.3;
/// The chance that the knee moves in one block. It sets how often a settled threshold is tested.
const KNEE_MOVES: f64 = 0.0056;
/// A fall mostly shows as a jump in the level, so one that does not is this much less likely.
const UNSEEN_FALL: f64 = 0.33;
/// Capacity that was there before is this much more likely to come back.
const RETURNS: f64 = 4.0;
/// The odds that the knee has moved, when the level has jumped.
const MOVES_WITH_JUMP: f64 = 1.1;
/// The chance that the typical job's level jumps in one block.
const LEVEL_JUMPS: f64 = 0.0027;
/// The same for the slow jobs' excess, which changes with the mix of jobs.
const MIX_JUMPS: f64 = 0.0029;
/// The variance that a level gains in one block, even on a quiet machine.
const WANDER: f64 = 0.00002;
/// How closely any shape fits a real back end. However long a block is, it counts as no surer.
const MISFIT: f64 = 0.064;
/// The weight left to the knees that a stall speaks against.
const AGAINST_STALL: f64 = 0.1;
/// A collapse seldom takes the knee under this share of what it was.
const DEEPEST_FALL: f64 = 0.12;
/// The knee is taken to be at least as high as this quantile of it.
const SAFE: f64 = 0.079;

/// A block's two costs: the typical job's, and what slow jobs add to that in the mean.
pub(super) type Costs = [Option<Estimate>; 2];

#[derive(Clone, Copy, Debug)]
struct Guess {
    /// The log of the knee.
    knee: f64,
    shape: &'static Shape,
    prior: f64,
    weight: f64,
    levels: [Estimate; 2],
    /// What it added to each cost in the latest block.
    slowdowns: [f64; 2],
}

#[derive(Debug, Default)]
pub(super) struct Belief {
    /// By rising knee. Their weights add up to 1.
    guesses: Vec<Guess>,
    /// Whether each level has been measured.
    measured: [bool; 2],
    /// The highest that the knee has safely been.
    high_water: f64,
}

impl Belief {
    pub(super) fn new(maximum: usize) -> Self {
        let next = |knee: f64| (knee * RUNG.exp()).round().max(knee + 1.0);
        // Knees past the maximum stand for a back end that could take more.
        let top = 1.5 * maximum as f64 + 1.0;
        let ladder =
            successors(Some(1.0), |&knee| Some(next(knee))).take_while(|&knee| knee <= top);
        let guess = |knee: f64, shape: &'static Shape| {
            let prior = (next(knee) / knee).ln().min(WIDEST_RUNG) * shape.prior;
            let levels = [Estimate { value: 0.0, variance: 0.0 }; 2];
            Guess { knee: knee.ln(), shape, prior, weight: prior, levels, slowdowns: [0.0; 2] }
        };
        let guesses = ladder.flat_map(|knee| SHAPES.iter().map(move |shape| guess(knee, shape)));
        let mut belief = Self { guesses: guesses.collect(), ..Self::default() };
        belief.normalize();
        belief.guesses.iter_mut().for_each(|guess| guess.prior = guess.weight);
        belief
    }

    /// Weighs a block run with `slots` in use, as a log, on a machine that adds `wander`.
    pub(super) fn hear(&mut self, slots: f64, costs: Costs, wander: f64) {
        let mut jumped = 0.0;
        for guess in &mut self.guesses {
            let slowdown = guess.shape.slowdown(slots - guess.knee);
            guess.slowdowns = [guess.shape.felt * slowdown, (1.0 - guess.shape.felt) * slowdown];
            let mut steady = 1.0;
            for (index, jumps) in [LEVEL_JUMPS, MIX_JUMPS].into_iter().enumerate() {
                let Some(cost) = costs[index] else { continue };
                let seen = cost.less(guess.slowdowns[index]).widened(MISFIT * MISFIT);
                let level = &mut guess.levels[index];
                if self.measured[index] {
                    *level = level.widened(WANDER + wander);
                    let fit = level.hear(seen, jumps);
                    guess.weight *= fit.likelihood;
                    steady *= 1.0 - fit.jumped;
                } else {
                    *level = seen;
                }
            }
            jumped += guess.weight * (1.0 - steady);
        }
        self.measured = [0, 1].map(|index| self.measured[index] || costs[index].is_some());
        jumped /= self.normalize();
        self.high_water = self.high_water.max(self.safe());
        self.let_knee_move(slots, jumped);
    }

    /// Gives every guess some weight, with levels that make it agree with the cost at `slots`.
    fn let_knee_move(&mut self, slots: f64, jumped: f64) {
        let costs = [0, 1].map(|index| {
            let cost = |guess: &Guess| guess.levels[index].less(-guess.slowdowns[index]);
            let value = self.expect(|guess| cost(guess).value);
            let spread = |cost: Estimate| cost.variance + (cost.value - value).powi(2);
            Estimate { value, variance: self.expect(|guess| spread(cost(guess))) }
        });
        let fell = slots + 0.5 < self.high_water;
        for guess in &mut self.guesses {
            let unseen = match guess.knee {
                knee if knee < slots => UNSEEN_FALL,
                knee if fell && knee < self.high_water + 0.5 => RETURNS,
                _ => 1.0,
            };
            let arriving = guess.prior * (KNEE_MOVES * unseen + MOVES_WITH_JUMP * jumped);
            guess.weight += arriving;
            for (index, level) in guess.levels.iter_mut().enumerate() {
                let agreeing = costs[index].less(guess.slowdowns[index]);
                *level = level.mixed(agreeing, arriving / guess.weight);
            }
        }
        self.normalize();
    }

    /// Hears that the back end stalled when the threshold rose to `slots`.
    pub(super) fn doubt_from(&mut self, slots: f64) {
        for guess in self.guesses.iter_mut().filter(|guess| guess.knee >= slots) {
            guess.weight *= AGAINST_STALL;
        }
        self.normalize();
    }

    /// Hears that it stalled at `slots` that it used to bear, so that the past says little.
    pub(super) fn collapse(&mut self, slots: f64) {
        let likely = slots + DEEPEST_FALL.ln()..slots;
        for guess in &mut self.guesses {
            guess.weight =
                guess.prior * if likely.contains(&guess.knee) { 1.0 } else { AGAINST_STALL };
        }
        self.normalize();
        self.forget_levels();
    }

    /// Hears that the blocks so far may have misled.
    pub(super) fn reconsider(&mut self) {
        self.guesses.iter_mut().for_each(|guess| guess.weight += guess.prior);
        self.normalize();
        self.forget_levels();
    }

    fn forget_levels(&mut self) {
        self.measured = [false; 2];
    }

    /// The chance that the knee is at `slots` or under.
    pub(super) fn chance_up_to(&self, slots: f64) -> f64 {
        self.expect(|guess| f64::from(guess.knee <= slots + 1e-9))
    }

    /// The chance that typical jobs are spared the load.
    pub(super) fn chance_of_bypass(&self) -> f64 {
        self.expect(|guess| f64::from(guess.shape.felt < 1.0))
    }

    /// The chance that the knee is a bend and not a corner.
    pub(super) fn chance_of_smooth(&self) -> f64 {
        self.expect(|guess| f64::from(guess.shape.is_smooth()))
    }

    /// How fast the cost is expected to rise past the knee.
    pub(super) fn slope(&self) -> f64 {
        self.expect(|guess| (guess.shape.loss_over() + 1.0) / 2.0)
    }

    /// What is expected to be lost for each step under the knee.
    pub(super) fn loss_under(&self) -> f64 {
        self.expect(|guess| guess.shape.loss_under())
    }

    pub(super) fn quantile(&self, share: f64) -> f64 {
        self.first_knee(share, |_| 1.0)
    }

    /// Slots that are very probably not past the knee.
    pub(super) fn safe(&self) -> f64 {
        self.quantile(SAFE)
    }

    /// The slots with the least expected loss: where a rise would lose as much as it saves.
    pub(super) fn best(&self) -> f64 {
        self.first_knee(self.loss_under(), |shape| shape.loss_under() + shape.loss_over())
    }

    fn first_knee(&self, total: f64, amount: impl Fn(&Shape) -> f64) -> f64 {
        let mut sum = 0.0;
        let reached = self.guesses.iter().find(|guess| {
            sum += guess.weight * amount(guess.shape);
            sum >= total
        });
        reached.or(self.guesses.last()).map_or(0.0, |guess| guess.knee)
    }

    fn expect(&self, figure: impl Fn(&Guess) -> f64) -> f64 {
        self.guesses.iter().map(|guess| guess.weight * figure(guess)).sum()
    }

    /// Returns what the weights added up to.
    fn normalize(&mut self) -> f64 {
        let total = self.expect(|_| 1.0);
        self.guesses.iter_mut().for_each(|guess| guess.weight /= total);
        total
    }
}
