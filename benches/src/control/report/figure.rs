//! The threshold against the ideal, as the back end's capacity falls and returns.

use crate::control::{Curve, Policy, run, targets};
use crate::plot::{self, Panel, Plot, Scale, Series};

const CAPACITIES: [usize; 3] = [60, 15, 60];
const JOB_TIME: f64 = 0.1;
const CURVES: [(&str, Curve); 3] = [
    ("a plateau", Curve::Plateau),
    ("a retrograde curve", Curve::Retrograde { contention: 0.01 }),
    ("a cliff", Curve::Cliff { steepness: 2.0 }),
];

pub(super) fn plot(seed: u64) -> Plot {
    let mut world = targets::draw("capacity falls", seed);
    world.sizes.sigma = Some(0.4);
    for (phase, capacity) in world.phases.iter_mut().zip(CAPACITIES) {
        (phase.capacity, phase.job_time) = (capacity, JOB_TIME);
    }
    let setting =
        "Jobs of 100 ms and a standing queue. The capacity falls from 60 to 15, then returns.";
    CURVES.into_iter().fold(Plot::new("Auto follows the knee", setting), |plot, (name, curve)| {
        world.curve = curve;
        let tallies = run(&world, &Policy::auto());
        let end: f64 = tallies.iter().map(|tally| tally.seconds).sum();
        let line = |name, color, mut points: Vec<(f64, usize)>| {
            points.extend(points.last().map(|&(_, last)| (end, last)));
            Series::new(name, color, points.into_iter().map(|(x, y)| (x, y as f64))).stepped()
        };
        let knees = tallies.iter().map(|tally| (tally.thresholds[0].0, tally.ideal.knee)).collect();
        let chosen = tallies.iter().flat_map(|tally| tally.thresholds.clone()).collect();
        plot.panel(
            Panel::new(format!("Threshold on {name}"), "Virtual time (s)")
                .y_scale(Scale::Log)
                .series(line("Auto", plot::BLUE, chosen))
                .series(line("The knee", plot::GREY, knees).dashed()),
        )
    })
}
