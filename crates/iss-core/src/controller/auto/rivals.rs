//! Not outbidding other instances on the same back end.
//!
//! There a higher threshold always seems to pay, because it takes slots from the others, until they
//! answer in kind. Each step looks good and the whole climb buys nothing. So the climb as a whole
//! must pay too, against every earlier block that is still worth remembering.
//!
//! Jobs that have grown look just like rivals. So a slowdown is forgiven, but only up to a total,
//! which is what bounds a race.

use super::noise::Noise;
use super::sums::Sums;

/// The slope of cost against slots that a whole climb may have. A lone instance's stays under it.
const STEEPEST_CLIMB: f64 = 0.48;
/// The knee of a smooth curve lies a little over that line.
const MARGIN: f64 = 0.1;
/// Standard errors by which two costs must differ. The lowest of many is lucky.
const SURE: f64 = 1.0;
/// The share of the drift that counts as error. The rest may be the others' doing.
const DRIFT_SHARE: f64 = 0.5;
/// How many steps back to take for each step of cost over the line.
const BACK: f64 = 2.0;
/// And how far under the remembered threshold: the others may need the room.
const YIELD: f64 = 0.5;
/// No further than this, so that one who never gives way cannot starve the instance.
const MOST_YIELD: f64 = 0.25;
/// What a remembered cost gains at each block, so that nothing binds for ever.
const FADE: f64 = 0.0002;
/// Slots this close count as the same, which bounds the memory.
const SAME_SLOTS: f64 = 0.02;
/// The weight of the latest block in the share of blocks spent at the knee.
const SETTLING: f64 = 0.05;
/// With this share the instance is limited by its own load, and a slowdown is forgiven
const SETTLED: f64 = 0.7;
/// after this many blocks in which giving way did not end it,
const SHORT_PATIENCE: f64 = 10.0;
/// up to this total.
const FORGIVEN_SETTLED: f64 = 1.1;
/// Otherwise it takes this many,
const PATIENCE: f64 = 200.0;
/// up to this total.
const FORGIVEN_CLIMBING: f64 = 0.8;
/// A settled instance that is suddenly this far over the line has new jobs, and starts afresh.
const NEW_JOBS: f64 = 1.0;

#[derive(Clone, Copy, Debug)]
struct Point {
    slots: f64,
    cost: f64,
    jobs: f64,
}

#[derive(Debug, Default)]
pub(super) struct Rivals {
    /// Those that no other beats with as many slots at a lower cost.
    points: Vec<Point>,
    /// The share of recent blocks that ran at the knee, and under the line.
    settled: f64,
    blocks_over: f64,
    /// The lowest cost from which a slowdown has been forgiven.
    forgiven_from: Option<f64>,
}

impl Rivals {
    /// Hears the latest `record` under a standing queue, and the chance that it ran `at_knee`.
    /// Returns a limit if the climb so far has not paid.
    pub(super) fn limit(&mut self, record: &Sums, at_knee: f64, noise: &Noise) -> Option<usize> {
        let cost = record.typical_cost(noise.log).value;
        let here = Point { slots: record.mean_running().ln(), cost, jobs: record.successes };
        let worst = self.compare(here, noise);
        if worst.is_none() {
            self.settled += SETTLING * (at_knee - self.settled);
        }
        self.blocks_over = if worst.is_some() { self.blocks_over + 1.0 } else { 0.0 };
        let (over, point) = worst?;

        let from = self.forgiven_from.map_or(point.cost, |from| from.min(point.cost));
        let settled = self.settled > SETTLED;
        if settled && over > NEW_JOBS {
            self.forgiven_from = None;
        } else if (settled && self.blocks_over > SHORT_PATIENCE && cost - from < FORGIVEN_SETTLED)
            || (self.blocks_over > PATIENCE && cost - from < FORGIVEN_CLIMBING)
        {
            self.forgiven_from = Some(from);
        } else {
            let back = point.slots.max(here.slots - BACK * over);
            return Some((back - (YIELD * over).min(MOST_YIELD)).exp().round() as usize);
        }
        self.points.clear();
        self.blocks_over = 0.0;
        None
    }

    /// Remembers `here`, and finds the point whose line it is furthest over, and how far.
    fn compare(&mut self, here: Point, noise: &Noise) -> Option<(f64, Point)> {
        let error =
            |point: &Point| SURE * (noise.log / point.jobs + DRIFT_SHARE * noise.drift()).sqrt();
        let at_most = |point: &Point| point.cost + error(point);
        let beats =
            |a: &Point, b: &Point| a.slots >= b.slots - SAME_SLOTS && at_most(a) <= at_most(b);
        let costs = self.points.iter_mut().map(|point| &mut point.cost);
        costs.chain(&mut self.forgiven_from).for_each(|cost| *cost += FADE);
        if !self.points.iter().any(|point| beats(point, &here)) {
            self.points.retain(|point| !beats(&here, point));
            self.points.push(here);
        }

        let climb = |point: &Point| STEEPEST_CLIMB * (here.slots - point.slots).max(0.0);
        let over =
            |point: &Point| here.cost - error(&here) - at_most(point) - climb(point) - MARGIN;
        let overs = self.points.iter().map(|point| (over(point), *point));
        overs.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|worst| worst.0 > 0.0)
    }
}
