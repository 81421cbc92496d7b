//! What became of a storm's requests. Times are in seconds.

use std::ops::Range;

use super::Clients;
use crate::summary::Summary;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    Answered,
    Refused,
    HungUp,
}

/// What became of the requests of one run, within its scored time.
#[derive(Clone, Debug)]
pub struct Tally {
    scored: Range<f64>,
    responses: Vec<f64>,
    refusals: Vec<f64>,
    hang_ups: usize,
    requests: usize,
    served: usize,
}

impl Tally {
    pub(super) fn new(clients: &Clients) -> Self {
        let scored = clients.scored.clone();
        Self { scored, responses: vec![], refusals: vec![], hang_ups: 0, requests: 0, served: 0 }
    }

    /// An attempt counts by when it ends.
    pub(super) fn note_attempt(&mut self, sent: f64, ended: f64, fate: Fate) {
        if self.scored.contains(&ended) {
            match fate {
                Fate::Answered => self.responses.push(ended - sent),
                Fate::Refused => self.refusals.push(ended - sent),
                Fate::HungUp => self.hang_ups += 1,
            }
        }
    }

    /// A request counts by when it was first sent, with the fate of its last attempt.
    pub(super) fn note_request(&mut self, first_sent: f64, fate: Fate) {
        if self.scored.contains(&first_sent) {
            self.requests += 1;
            self.served += usize::from(fate == Fate::Answered);
        }
    }

    /// Answers a second that reached a client who still waited.
    pub fn goodput(&self) -> f64 {
        self.responses.len() as f64 / (self.scored.end - self.scored.start)
    }

    /// The share of requests that were answered, at any attempt.
    pub fn succeeded(&self) -> f64 {
        self.served as f64 / self.requests as f64
    }

    /// The share of attempts that were refused.
    pub fn refused(&self) -> f64 {
        let attempts = self.responses.len() + self.refusals.len() + self.hang_ups;
        self.refusals.len() as f64 / attempts as f64
    }

    /// The median time of an attempt that was answered.
    pub fn median_response(&self) -> f64 {
        Summary::of(self.responses.iter().copied()).median()
    }

    /// The mean time of an attempt that was refused.
    pub fn mean_refusal(&self) -> f64 {
        self.refusals.iter().sum::<f64>() / self.refusals.len() as f64
    }
}
