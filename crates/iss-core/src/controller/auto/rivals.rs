//! Not outbidding other instances on the same back end.
//!
//! There a higher threshold always seems to pay, because it takes slots from the others, until they
//! answer in kind. Each step looks good and the whole climb buys nothing. So the climb as a whole
//! must pay too, against every earlier block that is still worth remembering.

use super::noise::Noise;
use super::sums::Sums;
use crate::{Decision, Reason};

/// The slope of cost against slots that a whole climb may have. A lone instance's stays under it.
const STEEPEST_CLIMB: f64 = 0.42;
/// The knee of a smooth curve lies a little over that line.
const MARGIN: f64 = 0.12;
/// Standard errors added to a remembered cost, since the lowest of many is lucky.
const LUCK: f64 = 1.3;
/// Standard errors by which the present cost must be over the line.
const SURE: f64 = 1.0;

/// How many steps back to take for each step of cost over the line.
const BACK: f64 = 2.0;
/// And how far under the remembered threshold: the others may need the room.
const YIELD: f64 = 0.5;
/// No further than this, so that one who never gives way cannot starve the instance.
const MOST_YIELD: f64 = 0.25;
/// What a remembered cost gains at each block, for jobs may have grown for good.
const FADE: f64 = 0.0002;
/// A cost that has risen by this much with no more slots means new jobs, not new rivals.
const NEW_JOBS: f64 = 1.5;
/// Jobs that have grown look just like rivals. So after this many blocks held back, an audit
/// doubles the threshold for one block,
const AUDIT_EVERY: f64 = 30.0;
/// and may keep it if the slope is under this: the instance is alone, or has a tiny share.
const FREE: f64 = 0.12;
/// What is left of that at each block, or lucky audits would add up.
const GRANT_KEPT: f64 = 0.995;
/// Slots this close count as the same, which bounds the memory.
const SAME_SLOTS: f64 = 0.02;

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
    /// Blocks held back since the last audit.
    held_back: f64,
    /// The block before an audit that is running.
    audited: Option<Point>,
    /// The slots that an audit showed to be free, which are never held back.
    granted: f64,
}

impl Rivals {
    /// Hears the latest `record` under a standing queue, and holds back what was `chosen` to follow
    /// if the climb so far has not paid.
    pub(super) fn review(&mut self, chosen: Decision, record: &Sums, noise: &Noise) -> Decision {
        let cost = record.typical_cost(noise.log).value;
        let here = Point { slots: record.mean_running().ln(), cost, jobs: record.successes };
        if let Some(before) = self.audited.take() {
            let error = (noise.log / here.jobs + noise.log / before.jobs).sqrt();
            if cost - before.cost + SURE * error < FREE * (here.slots - before.slots) {
                (self.granted, self.held_back) = (here.slots.exp(), AUDIT_EVERY);
            }
        }
        self.granted *= GRANT_KEPT;
        let limit = self.limit(here, noise).map(|limit| limit.max(self.granted.round() as usize));
        let Some(limit) = limit.filter(|&limit| limit < chosen.threshold) else {
            return chosen;
        };
        self.held_back += 1.0;
        if self.held_back < AUDIT_EVERY {
            return Decision { threshold: limit, reason: Reason::ClimbDidNotPay };
        }
        (self.held_back, self.audited) = (0.0, Some(here));
        Decision { threshold: 2 * here.slots.exp().round() as usize, reason: Reason::TryingHigher }
    }

    fn limit(&mut self, here: Point, noise: &Noise) -> Option<usize> {
        let error = |point: &Point| (noise.log / point.jobs + noise.drift()).sqrt();
        let at_most = |point: &Point| point.cost + LUCK * error(point);
        let as_high = |a: &Point, b: &Point| a.slots >= b.slots - SAME_SLOTS;
        let beats = |a: &Point, b: &Point| as_high(a, b) && at_most(a) <= at_most(b);
        let rise = |point: &Point| here.cost - SURE * error(&here) - at_most(point);

        self.points.iter_mut().for_each(|point| point.cost += FADE);
        if self.points.iter().any(|point| as_high(point, &here) && rise(point) > NEW_JOBS) {
            self.points.clear();
        }
        if !self.points.iter().any(|point| beats(point, &here)) {
            self.points.retain(|point| !beats(&here, point));
            self.points.push(here);
        }

        let allowed = |point: &Point| STEEPEST_CLIMB * (here.slots - point.slots).max(0.0) + MARGIN;
        let overs = self.points.iter().map(|point| (rise(point) - allowed(point), point.slots));
        let (over, slots) = overs.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|most| most.0 > 0.0)?;
        Some((slots.max(here.slots - BACK * over) - (YIELD * over).min(MOST_YIELD)).exp().round()
            as usize)
    }
}
