//! The auto policy in the simulator. Virtual time makes every figure here exact.

mod faults;
mod targets;

use iss_benches::control::{Curve, Tally, World};

/// One phase of a standing queue on this back end, with jobs of 10 ms.
fn world(curve: Curve, capacity: usize) -> World {
    let mut world = iss_benches::control::targets::draw("plateau", 0);
    (world.curve, world.sizes.sigma) = (curve, Some(0.4));
    (world.phases[0].capacity, world.phases[0].job_time) = (capacity, 0.01);
    world
}

/// The share of a phase for which the threshold passed `test`.
fn share_of_time(tally: &Tally, test: impl Fn(usize) -> bool) -> f64 {
    let end = tally.thresholds[0].0 + tally.seconds;
    let ends = tally.thresholds.iter().skip(1).map(|&(at, _)| at).chain([end]);
    let spells = tally.thresholds.iter().zip(ends).filter(|((_, threshold), _)| test(*threshold));
    spells.map(|((from, _), to)| to - from).sum::<f64>() / tally.seconds
}
