//! Who sends requests, and how long they wait. Times are in seconds.

use std::ops::Range;

use crate::random::Random;

/// Clients whose requests arrive at random, however the server is doing.
#[derive(Clone, Debug)]
pub struct Clients {
    /// The load, in order.
    pub stretches: Vec<Stretch>,
    /// The time over which results count.
    pub scored: Range<f64>,
    /// The mean time after which a client hangs up.
    pub patience: f64,
    /// Each attempt's patience is uniform within this share of the mean, either way.
    pub spread: f64,
    /// How often a request is sent again after a refusal or a time-out.
    pub retries: usize,
    /// A retry comes after a pause that is uniform up to this.
    pub longest_pause: f64,
    /// The share of requests that are dropped early by design, and the age at which they are.
    pub hedges: Option<(f64, f64)>,
}

/// A time of steady load.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// When it ends.
    pub until: f64,
    /// Requests a second, without the retries.
    pub rate: f64,
}

impl Clients {
    /// Clients of one patience who never retry. Each pair is a stretch's length and its rate.
    pub fn new(patience: f64, stretches: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut until = 0.0;
        let stretch = |(length, rate)| {
            until += length;
            Stretch { until, rate }
        };
        let stretches = stretches.into_iter().map(stretch).collect();
        let scored = 0.0..until;
        Self {
            stretches,
            scored,
            patience,
            spread: 0.0,
            retries: 0,
            longest_pause: 0.0,
            hedges: None,
        }
    }

    /// When the first request after `now` arrives, if any does.
    pub(super) fn next_arrival(&self, mut now: f64, random: &mut Random) -> Option<f64> {
        for stretch in &self.stretches {
            if now < stretch.until {
                let next = now + random.exponential() / stretch.rate;
                if next < stretch.until {
                    return Some(next);
                }
                now = stretch.until;
            }
        }
        None
    }

    pub(super) fn draw_patience(&self, random: &mut Random) -> f64 {
        match self.hedges {
            Some((share, age)) if random.chance(share) => age,
            _ => self.patience * (1.0 + self.spread * random.uniform(-1.0..1.0)),
        }
    }

    pub(super) fn draw_pause(&self, random: &mut Random) -> f64 {
        self.longest_pause * random.uniform(0.0..1.0)
    }
}
