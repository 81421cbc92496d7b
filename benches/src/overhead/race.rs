//! One path, with ISS's ways to take it and its peers', measured in turns.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use crate::report::Cell;
use crate::summary::Summary;

/// What a race measures. Less is better in each.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    SecondsPerJob,
    AllocationsPerJob,
    BytesPerJob,
    ShareOfACore,
}

impl Unit {
    pub(super) fn cell(self, cost: f64) -> Cell {
        match self {
            Self::SecondsPerJob => Cell::seconds(cost),
            Self::AllocationsPerJob => {
                Cell::shown_as(cost, format!("{} allocations", Cell::number(cost)))
            }
            Self::BytesPerJob => Cell::shown_as(cost, format!("{cost:.0} bytes")),
            Self::ShareOfACore => Cell::shown_as(cost, format!("{:.2}% CPU", cost * 100.0)),
        }
    }
}

pub(super) struct Contender {
    pub(super) name: String,
    /// Gives one cost, taking about the given time over it.
    measure: Box<dyn FnMut(Duration) -> Result<f64>>,
    /// One for each round.
    pub(super) costs: Vec<f64>,
}

impl Contender {
    pub(super) fn new(name: &str, measure: impl FnMut(Duration) -> Result<f64> + 'static) -> Self {
        Self { name: name.into(), measure: Box::new(measure), costs: Vec::new() }
    }

    /// `run` does that many jobs and says how long they took. The first call also finds how many
    /// fill a slice, which warms the contender up.
    pub(super) fn timed(
        name: &str,
        mut run: impl FnMut(usize) -> Result<Duration> + 'static,
    ) -> Self {
        // Divisible among any number of threads used here.
        let mut jobs = 8;
        let mut calibrated = false;
        Self::new(name, move |slice| {
            while !calibrated {
                let time = run(jobs)?;
                calibrated = time > slice / 3;
                let growth = slice.div_duration_f64(time).min(4.0);
                jobs = ((jobs as f64 * growth) as usize).max(1).next_multiple_of(8);
            }
            Ok(run(jobs)?.as_secs_f64() / jobs as f64)
        })
    }

    pub(super) fn summary(&self) -> Summary {
        Summary::of(self.costs.iter().copied())
    }
}

/// Peers of one kind. ISS is compared with the best of them.
pub(super) struct Rivals {
    /// How many times cheaper ISS should be.
    pub(super) target: Option<f64>,
    pub(super) peers: Vec<Contender>,
}

pub(super) struct Race {
    pub(super) unit: Unit,
    pub(super) ours: Vec<Contender>,
    pub(super) rivals: Vec<Rivals>,
    /// The most that ISS should cost, whatever its peers do.
    pub(super) limit: Option<f64>,
}

impl Race {
    pub(super) fn new(unit: Unit, ours: Vec<Contender>) -> Self {
        Self { unit, ours, rivals: Vec::new(), limit: None }
    }

    pub(super) fn against(mut self, target: impl Into<Option<f64>>, peers: Vec<Contender>) -> Self {
        self.rivals.push(Rivals { target: target.into(), peers });
        self
    }

    pub(super) fn at_most(self, limit: f64) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Measures everyone once. The order turns with the round, so nobody always follows the same one.
    pub(super) fn run_round(&mut self, round: usize, slice: Duration) -> Result<()> {
        let peers = self.rivals.iter_mut().flat_map(|rivals| &mut rivals.peers);
        let mut order: Vec<_> = self.ours.iter_mut().chain(peers).collect();
        if round % 2 == 1 {
            order.reverse();
        }
        for contender in order {
            // The threads of the one before may still be spinning.
            thread::sleep(slice / 20);
            let cost = (contender.measure)(slice)?;
            contender.costs.push(cost);
        }
        Ok(())
    }
}
