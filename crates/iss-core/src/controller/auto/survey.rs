//! Looking far from the knee, where the belief's shapes may not fit and its trials never go.
//!
//! Below, one block checks that the knee is not an accident of the first few jobs. Above, a real
//! back end may have a gentle tail or a second level. So now and then auto runs at a far higher
//! threshold, and stays while throughput is somewhat better there. If it is much better, the knee has
//! moved, which is the belief's business.

use std::mem::{replace, take};

use super::belief::Belief;
use super::noise::Noise;
use super::sums::{SCHEDULED_NS, Sums};

/// The look below comes after this many blocks,
const BLOCKS_BEFORE_LOOK: f64 = 8.0;
/// unless one of them ran this far under the knee, as a log,
const LOOKED: f64 = 0.5;
/// and goes this far under it.
const BELOW: f64 = 1.0;

/// A *stretch* is enough jobs to measure throughput this well,
const STRETCH_ERROR: f64 = 0.1;
/// and these more,
const STRETCH_JOBS: f64 = 20.0;
/// and these for each slot.
const STRETCH_ROUNDS: f64 = 4.0;
/// The stretches that the records on either side cover.
const MEMORY: f64 = 10.0;
/// A stay ends after this many stretches, so that the knee is measured again.
const LONGEST_STAY: f64 = 100.0;
/// The most stretches between stays, however many have failed. Each failure doubles the wait.
const LONGEST_WAIT: f64 = 1000.0;
/// Very short jobs with a relative variance over this meet pauses that hide a gain,
const SCHEDULED_VARIANCE: f64 = 0.5;
/// so they stay for at least this many stretches,
const SHORTEST_STAY: f64 = 2.5;
/// and go on until they fall short by this many standard errors,
const SCHEDULED_DOUBT: f64 = 3.5;
/// where other jobs get this many.
const DOUBT: f64 = 0.7;
/// A belief in this slope past the knee is a belief in a cliff.
const CLIFF: f64 = 1.6;
/// The blocks that count as at the knee, as logs of their ratio to it.
const AT_KNEE: std::ops::Range<f64> = -0.05..0.35;
/// Throughput that differs from the record's by this, as a log, beyond chance, has changed.
const CHANGED: f64 = 0.3;

/// How readily to go above, and to stay there.
#[derive(Debug)]
struct Terms {
    /// The belief has settled once most of it lies within this, as a log.
    settled: f64,
    /// Between stays, wait one stretch for every this much mean job time: slow jobs make a stay dear.
    wait_per_ns: f64,
    /// That wait is at least this, which fills the record.
    shortest_wait: f64,
    /// Multiplies the threshold for a stay,
    above: f64,
    /// which adds at least this many slots, or it would not clear a small threshold's level.
    fewest_more: f64,
    /// The gain in throughput, as a log, that is worth the delay.
    worth: f64,
    /// Under this slope of cost the knee has moved or the slots are a rival's: no tail gains as much.
    gentlest: f64,
}

/// The gain must be more than a slight error in the knee would give.
const USUAL: Terms = Terms {
    settled: 0.7,
    wait_per_ns: 1e5,
    shortest_wait: 4.0,
    above: 2.5,
    fewest_more: 5.0,
    worth: 0.11,
    gentlest: 0.55,
};

/// While jobs are refused, lost throughput is lost callers. So stays come soon, and need gain little.
const REFUSING: Terms = Terms {
    settled: f64::INFINITY,
    wait_per_ns: f64::INFINITY,
    shortest_wait: 1.5,
    above: 2.0,
    fewest_more: 3.0,
    worth: 0.04,
    gentlest: 0.7,
};

#[derive(Debug, Default)]
pub(super) struct Survey {
    /// Whether jobs were being refused at the end of the latest block.
    pub(super) is_refusing: bool,
    blocks: f64,
    /// The fewest slots, as a log, that any block has used.
    fewest_slots: Option<f64>,
    has_looked_below: bool,
    /// The latest blocks at the knee.
    home: Sums,
    /// The share of the wait for the next stay that has passed.
    waited: f64,
    /// The stays since one paid.
    stays: i32,
    stay: Option<Stay>,
}

#[derive(Debug, Default)]
struct Stay {
    threshold: usize,
    record: Sums,
    jobs: f64,
    /// Whether the latest block was cut short by a stall.
    stalled: bool,
}

impl Survey {
    /// Hears a block, and returns the threshold for the look below when that is due.
    pub(super) fn look_below(&mut self, jobs: &Sums, belief: &Belief) -> Option<usize> {
        let slots = jobs.mean_running().ln();
        let fewest = *self.fewest_slots.insert(self.fewest_slots.unwrap_or(slots).min(slots));
        let knee = belief.best().min(slots);
        self.blocks += 1.0;
        let is_due =
            self.blocks > BLOCKS_BEFORE_LOOK && fewest > knee - LOOKED && knee > 1.5 * BELOW;
        let looks = is_due && !replace(&mut self.has_looked_below, true);
        looks.then(|| (knee - BELOW).exp().round() as usize)
    }

    /// Hears a block run under a standing queue, and returns the threshold for a stay above when
    /// one is due. A gentle tail looks like a rival too, so a `held` threshold counts as a knee.
    pub(super) fn look_above(
        &mut self,
        jobs: &Sums,
        held: bool,
        belief: &Belief,
        noise: &Noise,
        highest: f64,
    ) -> Option<usize> {
        let terms = self.terms();
        let is_settled = belief.quantile(0.8) - belief.quantile(0.2) < terms.settled;
        let is_at_knee = AT_KNEE.contains(&(jobs.mean_running().ln() - belief.best()));
        if !(held || is_settled && is_at_knee) {
            return None;
        }
        let chance = 2.0 * (noise.relative / jobs.successes).sqrt();
        if (jobs.throughput().value - self.home.throughput().value).abs() > CHANGED + chance {
            self.home = Sums::default();
        }
        let stretch = stretch(jobs, noise);
        self.home = remember(&self.home, jobs, stretch);
        let wait = (self.home.mean_time() / terms.wait_per_ns).max(terms.shortest_wait);
        self.waited += jobs.jobs() / stretch / (wait * 2f64.powi(self.stays)).min(LONGEST_WAIT);

        let home = self.home.mean_running().round();
        let far = (home * terms.above).max(home + terms.fewest_more).min(highest);
        let is_measured = self.home.jobs() > 0.75 * terms.shortest_wait * stretch;
        let is_due = self.waited > 1.0 && is_measured && belief.slope() < CLIFF;
        (is_due && far.ln() > home.ln() + AT_KNEE.end).then(|| {
            (self.waited, self.stays) = (0.0, self.stays.saturating_add(1));
            self.stay.insert(Stay { threshold: far as usize, ..Stay::default() }).threshold
        })
    }

    /// During a stay, how many times the knee's slots it uses.
    pub(super) fn times_the_knee(&self) -> Option<f64> {
        self.stay.as_ref().map(|stay| stay.threshold as f64 / self.home.mean_running())
    }

    /// Hears a complete block of a stay, and returns whether to go on.
    pub(super) fn stay_pays(&mut self, jobs: &Sums, noise: &Noise) -> bool {
        let (home, is_scheduled, terms) = (self.home, self.is_scheduled(), self.terms());
        let Some(stay) = &mut self.stay else { return false };
        let stretch = stretch(&home, noise);
        stay.record = remember(&stay.record, jobs, stretch);
        stay.jobs += jobs.jobs();
        stay.stalled = false;

        let gain = stay.record.throughput().minus(home.throughput());
        let delay = stay.record.typical_cost(noise.log).minus(home.typical_cost(noise.log));
        let span = (stay.record.mean_running() / home.mean_running()).ln();
        let doubt = if is_scheduled { SCHEDULED_DOUBT } else { DOUBT };
        let may_pay =
            gain.at_most(doubt) > terms.worth && delay.at_most(2.0) > terms.gentlest * span;
        let is_early = is_scheduled && stay.jobs < SHORTEST_STAY * stretch;
        if gain.value > terms.worth && stay.jobs > MEMORY * stretch {
            // It has paid, so the next one need only wait for the record.
            (self.stays, self.waited) = (0, 1.0);
        }
        is_early || (may_pay && stay.jobs < LONGEST_STAY * stretch)
    }

    /// Whether the stay under way has shown that it adds throughput.
    pub(super) fn has_paid(&self) -> bool {
        self.stay.is_some() && self.stays == 0
    }

    /// Hears of a stall in a stay, and returns whether it may be one pause of the scheduler.
    pub(super) fn forgives_stall(&mut self) -> bool {
        let is_scheduled = self.is_scheduled();
        self.stay.as_mut().is_some_and(|stay| !replace(&mut stay.stalled, true) && is_scheduled)
    }

    /// Ends any stay, and returns the blocks at the knee that came before it.
    pub(super) fn leave(&mut self) -> Option<Sums> {
        self.stay.take().map(|_| take(&mut self.home))
    }

    fn terms(&self) -> &'static Terms {
        if self.is_refusing { &REFUSING } else { &USUAL }
    }

    fn is_scheduled(&self) -> bool {
        self.home.mean_time() < SCHEDULED_NS && self.home.relative_variance() > SCHEDULED_VARIANCE
    }
}

fn stretch(jobs: &Sums, noise: &Noise) -> f64 {
    noise.relative / STRETCH_ERROR.powi(2) + STRETCH_JOBS + STRETCH_ROUNDS * jobs.mean_running()
}

fn remember(record: &Sums, jobs: &Sums, stretch: f64) -> Sums {
    record.blend((-jobs.jobs() / (MEMORY * stretch)).exp(), jobs)
}
