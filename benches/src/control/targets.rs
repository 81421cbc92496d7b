//! Three things that the score does not show, each measured on one seed.

use super::family::Family;
use super::gate::Policy;
use super::run::{Tally, run};
use super::world::{Demand, Phase, STARTING_THRESHOLD, World};

/// The scenario that the family of this name draws from `seed`.
///
/// # Panics
///
/// If there is no such family.
pub fn draw(family: &str, seed: u64) -> World {
    Family::named(family).unwrap_or_else(|| panic!("no family {family:?}")).draw(seed)
}

/// How four instances on one back end fare.
#[derive(Clone, Copy, Debug)]
pub struct Shared {
    /// Their throughput together, over the back end's best.
    pub throughput: f64,
    /// Their thresholds' sum in the last phase, over the knee.
    pub thresholds: f64,
    /// The least served one's jobs, over an equal share.
    pub least_share: f64,
}

/// Runs four instances for this many `phases`.
pub fn shared(policy: &Policy, seed: u64, phases: usize) -> Shared {
    let mut world = draw("four instances", seed);
    world.phases = vec![world.phases[0]; phases];
    let tallies = run(&world, policy);
    let last = &tallies[phases - 1];
    let least = last.successes.iter().min().copied().unwrap_or(0) as f64;
    Shared {
        throughput: tallies.iter().map(Tally::throughput).sum::<f64>()
            / phases as f64
            / last.ideal.peak,
        thresholds: last.mean_running() / last.ideal.knee as f64,
        least_share: least * last.successes.len() as f64 / last.succeeded(),
    }
}

/// The time that a batch of `jobs` that scales well takes, over its time under a fixed 20.
pub fn batch(policy: &Policy, seed: u64, jobs: usize) -> f64 {
    let mut world = draw("short batch", seed);
    world.phases[0].demand = Demand::Batch(jobs);
    run(&world, policy)[0].seconds / run(&world, &Policy::fixed(STARTING_THRESHOLD))[0].seconds
}

/// How a light load fares.
#[derive(Clone, Copy, Debug)]
pub struct Light {
    /// The response time, queue included, over that at the knee.
    pub response: f64,
    /// The mean number running.
    pub running: f64,
    /// The highest threshold.
    pub highest: usize,
}

/// Runs a light load from the first job, for this many phases' `length`.
pub fn light(policy: &Policy, seed: u64, length: f64) -> Light {
    let mut world = draw("light, then a burst", seed);
    world.phases = vec![Phase { length, ..world.phases[0] }];
    let tally = &run(&world, policy)[0];
    let at_knee = &run(&world, &Policy::fixed(tally.ideal.knee))[0];
    Light {
        response: tally.response_time() / at_knee.response_time(),
        running: tally.mean_running(),
        highest: tally.thresholds.iter().map(|&(_, threshold)| threshold).max().unwrap_or(0),
    }
}
