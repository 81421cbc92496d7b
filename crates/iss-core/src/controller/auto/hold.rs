//! Holding the cost near that of an earlier block, by a limit on the threshold.
//!
//! Every instance on a back end sees the same delay, so if each does this they share its knee. The
//! limit never goes far under the earlier block's threshold, which bounds what a mistake can cost.

use super::noise::Noise;
use super::point::Point;
use super::sums::{SCHEDULED_NS, SPARE_SLOTS};

/// The cost that may be added at first.
const ALLOWED: f64 = 0.16;
/// What that grows by at each block, in case the instance is alone on a smooth curve,
const THAW: f64 = 0.0024;
/// and the share of the excess that it grows by when the limit can go no lower,
const CONCESSION: f64 = 0.12;
/// up to this much more.
const MOST_SLACK: f64 = 0.49;
/// The limit starts this far under the earlier threshold, for the others may be late to give way.
const FIRST_CUT: f64 = 0.32;
/// After that it goes no further under than this.
const FLOOR: f64 = 0.08;
/// While jobs are refused it may go this far under, and is at its firmest: a race then costs callers,
/// and the frequent looks above soon free a lone instance.
const FLOOR_REFUSING: f64 = 0.4;
/// The steps that the limit falls for each step of excess cost,
const FALL: f64 = 1.6;
/// up to this in one block,
const DEEPEST_FALL: f64 = 0.15;
/// and that it rises for each step to spare.
const RISE: f64 = 0.65;
/// A limit further than this above the threshold would take too long to bind again.
const HEADROOM: f64 = 1.0;
/// The hold ends after this many blocks at the floor with more excess than slack could cover,
const FRUITLESS_BLOCKS: f64 = 1.9;
/// or this many in which the belief asked for less than the limit.
const NEEDLESS_BLOCKS: f64 = 13.0;

/// Each return to a race's origin makes a hold firmer by 1, up to this. More would trap a lone
/// instance whose jobs have grown.
const FIRMEST: f64 = 4.9;

#[derive(Debug)]
pub(super) struct Hold {
    held: Point,
    /// Divides the slack's growth and multiplies the blocks to an end.
    firmness: f64,
    slack: f64,
    /// As a log, like the limit.
    floor: f64,
    /// As a log.
    limit: f64,
    fruitless: f64,
    needless: f64,
}

impl Hold {
    /// A hold at `held`, the firmer for each of the `returns` to it.
    pub(super) fn at(held: Point, returns: f64, is_refusing: bool) -> Self {
        let (firmness, depth) = match is_refusing {
            true => (FIRMEST, FLOOR_REFUSING),
            false => ((1.0 + returns).min(FIRMEST), FLOOR),
        };
        let (floor, limit) = (held.slots - depth, held.slots - FIRST_CUT);
        Self { held, firmness, slack: 0.0, floor, limit, fruitless: 0.0, needless: 0.0 }
    }

    pub(super) fn threshold(&self) -> usize {
        let fewest = if self.held.cost < SCHEDULED_NS.ln() { SPARE_SLOTS } else { 1.0 };
        self.limit.exp().max(fewest).round() as usize
    }

    /// Moves the limit after a block, while the belief thinks these slots `best`.
    pub(super) fn hear(&mut self, here: Point, best: f64, noise: &Noise) {
        let excess = here.cost - self.held.cost_at_most(noise) - ALLOWED - self.slack;
        let step = if excess > 0.0 { -(FALL * excess).min(DEEPEST_FALL) } else { -RISE * excess };
        self.limit = (self.limit + step).min(here.slots + HEADROOM).max(self.floor);

        let (at_floor, binds) = (self.limit <= self.floor, self.limit <= best);
        let growth = if at_floor { CONCESSION * excess.max(0.0) } else { THAW * f64::from(binds) };
        self.slack = (self.slack + growth / self.firmness).min(MOST_SLACK);

        let tally = |blocks: f64, counts| (blocks + if counts { 1.0 } else { -1.0 }).max(0.0);
        self.fruitless = tally(self.fruitless, at_floor && self.slack + excess > MOST_SLACK);
        self.needless = tally(self.needless, !binds);
    }

    /// Whether giving way has failed to bring the cost back, or the instance keeps to its own knee.
    pub(super) fn is_over(&self) -> bool {
        self.fruitless > FRUITLESS_BLOCKS * self.firmness
            || self.needless > NEEDLESS_BLOCKS * self.firmness
    }
}
