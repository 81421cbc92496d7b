use iss_benches::control::{Curve, Phase, Policy, run};
use iss_manager::Config;

use super::{share_of_time, world};

#[test]
fn a_lasting_fall_in_capacity_never_becomes_the_new_normal() {
    for curve in [Curve::Plateau, Curve::Cliff { steepness: 2.0 }] {
        let mut world = world(curve, 64);
        world.phases[0].length = 0.3;
        // Five phases of 24,800 jobs.
        world.phases.extend([Phase { capacity: 16, length: 1.0, ..world.phases[0] }; 5]);
        let tallies = run(&world, &Policy::auto());
        assert!(share_of_time(&tallies[0], |threshold| threshold > 48) > 0.7, "{curve:?}");
        for tally in &tallies[1..] {
            let near = share_of_time(tally, |threshold| (12..=21).contains(&threshold));
            assert!(near > 0.85, "{curve:?}: near the knee for {near} of a phase");
        }
    }
}

#[test]
fn a_back_end_that_could_take_more_holds_the_threshold_at_the_maximum() {
    for maximum in [2, 10, 100] {
        let mut world = world(Curve::Plateau, 2 * maximum);
        world.phases = vec![Phase { length: 0.4, ..world.phases[0] }; 2];
        let tallies = run(&world, &Policy::new(Config::auto().maximum_threshold(maximum)));
        let at_maximum = share_of_time(&tallies[1], |threshold| threshold == maximum);
        assert!(at_maximum > 0.9, "at {maximum} for {at_maximum} of the time");
    }
}

#[test]
fn the_minimum_threshold_holds_although_the_knee_is_under_it() {
    let mut world = world(Curve::Plateau, 4);
    world.phases = vec![Phase { length: 0.3, ..world.phases[0] }; 2];
    let tally = &run(&world, &Policy::new(Config::auto().minimum_threshold(10)))[1];
    let at_minimum = share_of_time(tally, |threshold| threshold == 10);
    assert!(at_minimum > 0.85, "{at_minimum}");
}

#[test]
fn the_maximum_execution_time_is_a_ceiling_on_the_mean() {
    let mut world = world(Curve::Retrograde { contention: 0.03 }, 100);
    world.phases = vec![Phase { length: 0.3, ..world.phases[0] }; 2];
    let maximum = std::time::Duration::from_millis(16);
    let free = &run(&world, &Policy::auto())[1];
    let held = &run(&world, &Policy::new(Config::auto().maximum_execution_time(maximum)))[1];
    assert!(free.execution_time() > 0.022, "{}", free.execution_time());
    assert!((0.013..=0.016).contains(&held.execution_time()), "{}", held.execution_time());
}

#[test]
fn jobs_that_grow_for_good_do_not_pass_for_rivals() {
    let mut world = world(Curve::Plateau, 4);
    world.phases[0].length = 0.2;
    world
        .phases
        .extend([Phase { capacity: 40, job_time: 0.02, length: 0.5, ..world.phases[0] }; 3]);
    let tally = &run(&world, &Policy::auto())[3];
    assert!(tally.throughput() > 0.9 * tally.ideal.peak, "{:?}", tally.thresholds);
}

#[test]
fn a_gentle_tail_is_climbed() {
    let mut world = world(Curve::Tail { gain: 0.2 }, 10);
    world.phases = vec![Phase { job_time: 0.002, length: 0.5, ..world.phases[0] }; 2];
    let tally = &run(&world, &Policy::auto())[1];
    // The foot of the tail gives 76%.
    assert!(tally.throughput() > 0.85 * tally.ideal.peak, "{:?}", tally.thresholds);
}

#[test]
fn an_instance_takes_back_the_capacity_when_its_rivals_leave() {
    let mut world = world(Curve::Plateau, 40);
    let alone = Phase { length: 0.4, ..world.phases[0] };
    world.phases = vec![Phase { instances: 4, ..alone }, alone, alone];
    let tally = &run(&world, &Policy::auto())[2];
    assert!(tally.throughput() > 0.9 * tally.ideal.peak, "{:?}", tally.thresholds);
}

#[test]
fn a_collapse_that_passes_for_long_holders_is_still_left() {
    let mut world = world(Curve::Cliff { steepness: 3.0 }, 2);
    (world.sizes.sigma, world.phases[0].job_time, world.phases[0].length) = (None, 1.0, 0.1);
    for seed in 0..40 {
        world.random = iss_benches::control::targets::draw("plateau", seed).random;
        let tally = &run(&world, &Policy::auto())[0];
        assert!(tally.throughput() > 0.3 * tally.ideal.peak, "{seed}: {:?}", tally.thresholds);
    }
}
