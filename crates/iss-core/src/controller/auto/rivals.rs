//! Not outbidding other instances on the same back end.
//!
//! There a higher threshold always seems to pay, because it takes slots from the others, until they
//! answer in kind. Each step looks good and the whole climb buys nothing. What every instance does
//! see is the delay. So once a climb has plainly added some, auto [`Hold`]s the cost where it was.
//!
//! Jobs that have grown, a noisy machine and a smooth knee all look like rivals for a while. So a
//! hold asks little and ends, and only a climb that resumes is taken back to where it first began.

use std::collections::VecDeque;

use super::hold::Hold;
use super::noise::Noise;
use super::point::Point;

/// How many blocks a climb is compared with.
const REMEMBERED: usize = 40;
/// The slope of cost against slots that a climb may have. One of four instances sees 0.25.
const STEEPEST_CLIMB: f64 = 0.12;
/// A threshold that has risen by less than this, as a log, is not to blame for any delay.
const CLIMBED: f64 = 0.3;
/// The most throughput that going back may cost, as a log. Undoing a race costs none.
const DEAREST_RETURN: f64 = 0.41;
/// The weight of the latest block in the recent throughput.
const RATE_WEIGHT: f64 = 0.11;
/// A cost this far over that of the origin shows that a race has resumed.
const RESUMED: f64 = 0.21;
/// How far under the latest climb's start a return may go, as a log. The jobs may just have grown.
const FURTHEST_BACK: f64 = 1.5;
/// After this many blocks with no hold, the origin is forgotten.
const PEACE: f64 = 130.0;

#[derive(Debug, Default)]
pub(super) struct Rivals {
    recent: VecDeque<Point>,
    /// The log of the recent throughput.
    rate: Option<f64>,
    hold: Option<Hold>,
    race: Option<Race>,
}

/// What is remembered from one hold to the next.
#[derive(Debug)]
struct Race {
    /// The lowest cost that was held.
    origin: Point,
    blocks_at_peace: f64,
    /// The holds that went back to the origin.
    returns: f64,
}

impl Rivals {
    /// Hears a block run under a standing queue, and the slots that the belief thinks `best`.
    /// Returns the highest threshold for the next block, during a hold.
    pub(super) fn limit(
        &mut self,
        here: Point,
        best: f64,
        noise: &Noise,
        is_refusing: bool,
    ) -> Option<usize> {
        if self.recent.len() == REMEMBERED {
            self.recent.pop_front();
        }
        self.recent.push_back(here);
        let rate = self.rate.get_or_insert(here.rate());
        *rate += RATE_WEIGHT * (here.rate() - *rate);

        let Some(hold) = &mut self.hold else {
            self.race.iter_mut().for_each(|race| race.blocks_at_peace += 1.0);
            self.race.take_if(|race| race.blocks_at_peace > PEACE);
            let start = self.start_of_vain_climb(here, best, noise)?;
            let race =
                self.race.get_or_insert(Race { origin: start, blocks_at_peace: 0.0, returns: 0.0 });
            let held = race.point_to_hold(start, here, noise);
            return Some(self.hold.insert(Hold::at(held, race.returns, is_refusing)).threshold());
        };
        hold.hear(here, best, noise);
        let threshold = hold.threshold();
        if hold.is_over() {
            self.hold = None;
            self.recent.clear();
        }
        Some(threshold)
    }

    /// The recent block since which a rise has bought more delay than it should.
    fn start_of_vain_climb(&self, here: Point, best: f64, noise: &Noise) -> Option<Point> {
        let rate = self.rate?;
        let price = |point: &Point| point.cost_at_most(noise) - STEEPEST_CLIMB * point.slots;
        let affordable = self.recent.iter().filter(|point| point.rate() > rate - DEAREST_RETURN);
        let start = *affordable.min_by(|a, b| price(a).total_cmp(&price(b)))?;
        let dearer = here.cost_at_least(noise) - STEEPEST_CLIMB * here.slots > price(&start);
        (dearer && here.slots.min(best) > start.slots + CLIMBED).then_some(start)
    }
}

impl Race {
    /// The `start` of the climb that led `here`, or the origin if that climb only carried a race on.
    fn point_to_hold(&mut self, start: Point, here: Point, noise: &Noise) -> Point {
        self.blocks_at_peace = 0.0;
        let mut origin = self.origin;
        if start.cost_at_most(noise) <= origin.cost_at_most(noise) {
            self.origin = start;
            return start;
        }
        let climb = STEEPEST_CLIMB * (here.slots - origin.slots).max(0.0);
        if here.cost_at_least(noise) < origin.cost_at_most(noise) + climb + RESUMED {
            return start;
        }
        self.returns += 1.0;
        origin.slots = origin.slots.clamp(start.slots - FURTHEST_BACK, start.slots);
        origin
    }
}
