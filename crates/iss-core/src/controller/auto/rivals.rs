//! Sharing a back end with other instances.
//!
//! On a shared back end a higher threshold always seems to pay, because it takes slots from the
//! others, and they answer in kind. The sign is that trials keep paying although jobs have become
//! far slower than they once were, which cannot happen to an instance that is alone. All the
//! instances see that sign together, so all back off. If jobs then speed up again, the back end is
//! shared, and for a while each keeps its time under a ceiling instead of outbidding the rest.

use super::sums::Estimate;

/// The slowdown, as a log, beyond which a higher threshold should no longer pay.
const SUSPICIOUS: f64 = 0.5;
/// The recent gain from going up that still counts as paying.
const PAYING: f64 = 0.55;
/// The weight of the latest upward trial in that.
const GAIN_RATE: f64 = 0.4;
/// Standard errors added to a cost before it counts as the best, since the lowest of many is lucky.
const LUCK: f64 = 1.5;
/// Standard errors by which a slowdown must pass a limit.
const SURE: f64 = 1.0;
/// Multiplies the threshold at each block while backing off.
const BACK_OFF: f64 = 0.6;
/// The fall in cost that shows that backing off is working.
const PROGRESS: f64 = 0.15;
/// Blocks without such a fall that end it. The others need time to follow.
const TRIES: f64 = 3.0;
/// The slowdown allowed on a shared back end.
const CEILING: f64 = 0.25;
/// Multiplies the threshold at each block above the ceiling.
const GIVE_WAY: f64 = 0.8;
/// Blocks in a row above the ceiling that show that the others do not give way, or jobs have grown.
const STUBBORN: f64 = 12.0;
/// Blocks under the ceiling after which the others may have gone.
const TRUCE: f64 = 300.0;
/// The slowdown under which a higher threshold may be tried on a shared back end.
const ROOM: f64 = 0.12;

/// What to do about the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Advice {
    /// Search as if alone.
    Search,
    /// Go no higher.
    Hold,
    /// Fall to this threshold.
    GiveWay(usize),
    /// Giving way did not help: go back to this threshold.
    Return(usize),
}

#[derive(Clone, Copy, Debug, Default)]
enum State {
    #[default]
    Alone,
    BackingOff {
        from: usize,
        first_cost: f64,
        cost: f64,
        tries: f64,
    },
    Sharing {
        blocks_left: f64,
        blocks_above: f64,
    },
}

#[derive(Debug, Default)]
pub(super) struct Rivals {
    state: State,
    /// The lowest cost seen.
    best: Option<f64>,
    upward_gain: f64,
}

impl Rivals {
    pub(super) fn note_upward_gain(&mut self, gain: f64) {
        self.upward_gain += GAIN_RATE * (gain.clamp(-0.5, 1.5) - self.upward_gain);
    }

    /// Hears the cost at `base`, after a block with a queue.
    pub(super) fn advise(&mut self, base: usize, cost: Estimate) -> Advice {
        let error = cost.variance.sqrt();
        let best = self.best.unwrap_or(f64::INFINITY).min(cost.value + LUCK * error);
        self.best = Some(best);
        let slowdown = cost.value - SURE * error - best;
        let cut = |share: f64| Advice::GiveWay((base as f64 * share) as usize);
        let truce = |blocks_above| State::Sharing { blocks_left: TRUCE, blocks_above };
        let (state, advice) = match self.state {
            State::Alone if slowdown > SUSPICIOUS && self.upward_gain > PAYING => {
                let cost = cost.value;
                (
                    State::BackingOff { from: base, first_cost: cost, cost, tries: 0.0 },
                    cut(BACK_OFF),
                )
            }
            State::Alone => (State::Alone, Advice::Search),
            State::BackingOff { from, first_cost, cost: before, tries } => {
                let helped = cost.value + error < before - PROGRESS;
                let (cost, tries) = if helped { (cost.value, 0.0) } else { (before, tries + 1.0) };
                if tries >= 1.0 && slowdown < ROOM && cost < first_cost {
                    (truce(0.0), Advice::Hold)
                } else if tries < TRIES {
                    (State::BackingOff { from, first_cost, cost, tries }, cut(BACK_OFF))
                } else if cost < first_cost {
                    (truce(0.0), Advice::Hold)
                } else {
                    *self = Self::default();
                    (State::Alone, Advice::Return(from))
                }
            }
            State::Sharing { blocks_above, .. } if blocks_above >= STUBBORN => {
                *self = Self::default();
                (State::Alone, Advice::Search)
            }
            State::Sharing { blocks_above, .. } if slowdown > CEILING => {
                (truce(blocks_above + 1.0), cut(GIVE_WAY))
            }
            State::Sharing { blocks_left, .. } if blocks_left <= 0.0 => {
                (State::Alone, Advice::Search)
            }
            State::Sharing { blocks_left, .. } => (
                State::Sharing { blocks_left: blocks_left - 1.0, blocks_above: 0.0 },
                if slowdown > ROOM { Advice::Hold } else { Advice::Search },
            ),
        };
        self.state = state;
        advice
    }
}
