//! Choosing the next trial: which way, how far and how soon. Steps are logs of ratios.

use super::noise::Noise;
use super::trial::{Direction, Gain, Trial};

/// The longest step up among equal jobs. It is short, because a step over a cliff is dear.
const STEP_UP: f64 = 0.4;
/// Mixed jobs make each step slow to judge, so they take longer ones.
const STEP_UP_PER_NOISE: f64 = 0.15;
/// No step up does much more than double the threshold.
const LONGEST_STEP: f64 = 0.75;
/// The longest step down. The worst it can do is to halve throughput for a block.
const STEP_DOWN: f64 = 0.6;
/// The first step down, before anything is known.
const FIRST_STEP_DOWN: f64 = 0.3;
/// The shortest step among equal jobs, which is how closely the knee is found.
const SHORTEST_STEP: f64 = 0.05;
/// A step must stand out from the noise, so the shortest grows with the jobs' deviation,
const SHORTEST_PER_NOISE: f64 = 0.13;
/// and with the machine's.
const SHORTEST_PER_DRIFT: f64 = 1.0;
/// A gain above this, or under 1 minus this, shows that the knee is not within the step.
pub(super) const CLEAR_GAIN: f64 = 0.7;
/// Multiplies the step after a clear win.
const GROWTH: f64 = 2.0;
/// Multiplies the step once the knee lies within it.
const SHRINK: f64 = 0.5;
/// The share of the score that lost upward trials may cost, once the search is calm.
const BUDGET_UP: f64 = 0.02;
/// The same for downward ones.
const BUDGET_DOWN: f64 = 0.015;
/// Caps what one job is held to have cost, so that a cliff does not end all looking upwards.
const MOST_REGRET: f64 = 1.0;
/// The calm at which rests reach their full length.
const PATIENCE: f64 = 8.0;
/// A win may be luck, so it leaves this share of the calm.
const CALM_KEPT: f64 = 0.6;
/// Each loss lets later trials run this many more blocks: quick while far off, careful when near.
const BLOCKS_PER_CALM: f64 = 1.0;
/// No trial runs more blocks than this.
const MOST_BLOCKS: f64 = 8.0;
/// With no queue, a step down must be this long to make one.
const IDLE_STEP: f64 = 0.4;
/// Such a trial makes jobs wait that otherwise would not, so it rests this many times longer.
const IDLE_REST: f64 = 30.0;

#[derive(Clone, Copy, Debug)]
struct Side {
    step: f64,
    /// Jobs to run at the base before the next trial on this side.
    rest: f64,
}

impl Side {
    fn new(step: f64) -> Self {
        Self { step, rest: 0.0 }
    }
}

/// Where trials may go now.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    pub(super) lowest: usize,
    /// The slots in use, from which a step down is taken.
    pub(super) in_use: usize,
    pub(super) base: usize,
    pub(super) highest: usize,
}

#[derive(Debug)]
pub(super) struct Search {
    up: Side,
    down: Side,
    first: Direction,
    /// Grows with each loss: how sure it is that the base is the knee.
    calm: f64,
    /// Whether the latest trial began with no queue.
    idle: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self::new(Direction::Up, LONGEST_STEP, FIRST_STEP_DOWN)
    }
}

impl Search {
    fn new(first: Direction, up: f64, down: f64) -> Self {
        Self { up: Side::new(up), down: Side::new(down), first, calm: 0.0, idle: false }
    }

    /// A new search, after the cost at the base moved by `gap`.
    pub(super) fn after_change(gap: f64) -> Self {
        Self::new(if gap > 0.0 { Direction::Down } else { Direction::Up }, gap.abs(), gap.abs())
    }

    pub(super) fn rest(&mut self, jobs: f64) {
        self.up.rest -= jobs;
        self.down.rest -= jobs;
    }

    pub(super) fn most_blocks(&self) -> f64 {
        (1.0 + BLOCKS_PER_CALM * self.calm).min(MOST_BLOCKS).round()
    }

    pub(super) fn next(&mut self, room: Room, noise: &Noise) -> Option<Trial> {
        let Room { lowest, in_use, base, highest } = room;
        let deviation = noise.spread().sqrt();
        let blur = SHORTEST_PER_NOISE * deviation + SHORTEST_PER_DRIFT * noise.drift().sqrt();
        let shortest = SHORTEST_STEP + blur;
        let stepped = |from: usize, step: f64| (from as f64 * step.exp()).round() as usize;
        self.idle = in_use < base && highest == base;

        let up = (self.up.rest <= 0.0 && base < highest).then(|| {
            let step = self.up.step.min(STEP_UP + STEP_UP_PER_NOISE * deviation).max(shortest);
            Trial::new(stepped(base, step.min(LONGEST_STEP)).clamp(base + 1, highest), base)
        });
        let down = (self.down.rest <= 0.0 && in_use > lowest).then(|| {
            let step = self.down.step.max(if self.idle { IDLE_STEP } else { shortest });
            Trial::new(stepped(in_use, -step.min(STEP_DOWN)).clamp(lowest, in_use - 1), in_use)
        });
        if self.first == Direction::Up { up.or(down) } else { down.or(up) }
    }

    pub(super) fn won(&mut self, trial: &Trial, gain: Gain) {
        let (span, direction) = (trial.span.abs(), trial.direction());
        let clear = gain.value > CLEAR_GAIN || gain.value < 1.0 - CLEAR_GAIN;
        let (onward, back) = (span * if clear { GROWTH } else { SHRINK }, span * SHRINK);
        let (up, down) = if direction == Direction::Up { (onward, back) } else { (back, onward) };
        *self = Self { calm: self.calm * CALM_KEPT, ..Self::new(direction, up, down) };
    }

    /// Rests the side that lost for as long as it takes to pay for the trial.
    pub(super) fn lost(&mut self, trial: &Trial, gain: Gain) {
        let span = trial.span.abs();
        let patience = (self.calm / PATIENCE).min(1.0);
        let (side, rest_per_job, other) = match trial.direction() {
            Direction::Up => {
                // Past a cliff, a job pays in both throughput and time.
                let regret = (span * (1.0 - 2.0 * gain.value).max(1.0)).min(MOST_REGRET);
                (&mut self.up, patience * regret / BUDGET_UP, Direction::Down)
            }
            Direction::Down => {
                let patience = if self.idle { IDLE_REST } else { patience };
                (&mut self.down, patience * span / BUDGET_DOWN, Direction::Up)
            }
        };
        *side = Side { step: span * SHRINK, rest: trial.jobs * rest_per_job };
        self.first = other;
        self.calm += 1.0;
    }
}
