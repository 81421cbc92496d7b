//! A quick subset of `cargo xtask bench control`, on seeds that auto was not tuned on.

use std::ops::Range;

use iss_benches::control::{FAMILIES, Policy, Score, geometric_mean, peers, targets};

fn seeds(count: u64) -> Range<u64> {
    3_000_000..3_000_000 + count
}

#[test]
fn every_family_scores_well() {
    let mut scores = Vec::new();
    for family in FAMILIES {
        let score = Score::of(family, seeds(1).start, &Policy::auto()).score;
        // One run, so the bar is that of a single run, raised where auto clears it with room.
        assert!(
            score > if family.name == "four instances" { 0.25 } else { 0.5 },
            "{}: {score}",
            family.name
        );
        scores.push(score);
    }
    let mean = geometric_mean(scores);
    assert!(mean >= 0.86, "{mean}");
}

#[test]
fn auto_scores_twice_what_any_peer_does_on_a_cold_start() {
    let score = |policy: &Policy| {
        let cold_starts = FAMILIES.iter().find(|family| family.name == "cold start").unwrap();
        geometric_mean(seeds(2).map(|seed| Score::of(cold_starts, seed, policy).score))
    };
    let auto = score(&Policy::auto());
    for peer in peers::all() {
        let theirs = score(&peer.defaults);
        assert!(auto > 2.0 * theirs, "{}: {theirs} against {auto}", peer.name);
    }
}

#[test]
fn four_instances_keep_the_throughput_and_do_not_run_away() {
    let runs: Vec<_> = seeds(3).map(|seed| targets::shared(&Policy::auto(), seed, 2)).collect();
    assert!(geometric_mean(runs.iter().map(|run| run.throughput)) >= 0.8, "{runs:?}");
    // They do settle above the knee. In a race they would reach 2,048, up to 500 times it.
    assert!(runs.iter().all(|run| run.thresholds < 4.0), "{runs:?}");
}

#[test]
fn a_short_batch_is_not_held_back() {
    for jobs in [100, 200, 500] {
        let times: Vec<_> =
            seeds(30).map(|seed| targets::batch(&Policy::auto(), seed, jobs)).collect();
        let mean = geometric_mean(times);
        assert!(mean <= 1.1, "{jobs} jobs took {mean} times as long as under a fixed 20");
    }
}

#[test]
fn light_load_responds_as_at_the_knee_and_raises_nothing() {
    let runs: Vec<_> = seeds(6).map(|seed| targets::light(&Policy::auto(), seed, 2.0)).collect();
    assert!(runs.iter().all(|run| run.response <= 1.05), "{runs:?}");
    let unqueued: Vec<_> = runs.iter().filter(|run| run.running < 7.0).collect();
    assert!(!unqueued.is_empty() && unqueued.iter().all(|run| run.highest == 20), "{runs:?}");
}
