//! The sampler against a naive model, at its limits, and from many threads.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use iss_stats::{Sampler, Window};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn nanos(n: u64) -> Option<Duration> {
    Some(Duration::from_nanos(n))
}

/// The samples that readings cover, sorted.
fn covered(all: &[u64], groups: usize, per_group: usize) -> Vec<u64> {
    let dropped_groups = (all.len() / per_group).saturating_sub(groups);
    let mut kept = all[dropped_groups * per_group..].to_vec();
    kept.sort_unstable();
    kept
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 128, ..ProptestConfig::default()
    })]

    #[test]
    fn matches_a_naive_model_after_every_sample(
        groups in 1..6_usize,
        per_group in 1..9_usize,
        all in prop::collection::vec(prop_oneof![0..5_u64, 0..1_000_000_u64, any::<u64>()], 1..100),
        percent in 0..=100_usize,
    ) {
        let sampler = Sampler::new(groups, per_group).unwrap();
        for (index, &sample) in all.iter().enumerate() {
            sampler.record(Duration::from_nanos(sample));
            let kept = covered(&all[..=index], groups, per_group);
            let count = kept.len();
            let sum: u128 = kept.iter().map(|&s| u128::from(s)).sum();
            let mean = nanos((sum / count as u128) as u64);
            prop_assert_eq!((sampler.mean(), sampler.mean()), (mean, mean));

            let snapshot = sampler.snapshot();
            prop_assert_eq!((snapshot.count(), snapshot.total_count()), (count, index as u64 + 1));
            prop_assert_eq!(snapshot.mean(), mean);
            prop_assert_eq!((snapshot.min(), snapshot.max()), (nanos(kept[0]), nanos(kept[count - 1])));
            let rank = (percent * count).div_ceil(100).max(1);
            prop_assert_eq!(snapshot.quantile(percent as f64 / 100.0), nanos(kept[rank - 1]));

            let exact_mean = sum as f64 / count as f64;
            let variance = kept.iter().map(|&s| (s as f64 - exact_mean).powi(2)).sum::<f64>() / count as f64;
            let error = snapshot.std_dev().unwrap().as_nanos() as f64 - variance.sqrt();
            prop_assert!(error.abs() <= 1.0 + exact_mean * 1e-12);
        }
    }
}

#[test]
fn readings_are_none_without_a_sample() {
    let sampler = Sampler::default();
    let empty = sampler.snapshot();
    assert_eq!((empty.count(), empty.total_count()), (0, 0));
    let readings = [
        sampler.mean(),
        empty.mean(),
        empty.min(),
        empty.max(),
        empty.std_dev(),
        empty.quantile(0.5),
    ];
    assert_eq!(readings, [None; 6]);
}

#[test]
fn quantiles_take_the_nearest_rank_and_refuse_other_shares() {
    let sampler = Sampler::default();
    (1..=100).for_each(|n| sampler.record(Duration::from_nanos(n)));
    let snapshot = sampler.snapshot();
    for percent in 1..=100 {
        assert_eq!(snapshot.quantile(percent as f64 / 100.0), nanos(percent));
    }
    assert_eq!([-0.1, 1.1, f64::NAN].map(|q| snapshot.quantile(q)), [None; 3]);
}

#[test]
fn huge_samples_saturate() {
    let sampler = Sampler::default();
    (0..200).for_each(|_| sampler.record(Duration::MAX));
    assert_eq!(sampler.mean(), nanos(u64::MAX));
    assert_eq!(sampler.snapshot().std_dev(), nanos(0));
}

#[test]
fn zero_and_absurd_sizes_are_errors() {
    for (groups, per_group) in [(0, 20), (5, 0), (1025, 1024), (usize::MAX, usize::MAX)] {
        let message = Sampler::new(groups, per_group).unwrap_err().to_string();
        assert!(message.contains(&format!("{groups} groups of {per_group}")), "{message}");
    }
    assert!(Sampler::new(1, Window::MAX_SAMPLES).is_ok());
}

fn record_from_threads(sampler: &Sampler, threads: u64, each: u64) {
    let start = Barrier::new(threads as usize);
    thread::scope(|scope| {
        for thread in 0..threads {
            let start = &start;
            scope.spawn(move || {
                start.wait();
                (0..each).for_each(|n| sampler.record(Duration::from_nanos(1 + thread * each + n)));
            });
        }
    });
}

#[test]
fn many_threads_lose_no_sample_and_count_none_twice() {
    let sampler = Sampler::new(1024, 1024).unwrap();
    record_from_threads(&sampler, 8, 50_000);
    let snapshot = sampler.snapshot();
    assert_eq!((snapshot.count(), snapshot.total_count()), (400_000, 400_000));
    assert_eq!(sampler.mean(), nanos(200_000));
    assert_eq!(snapshot.quantile(0.25), nanos(100_000));
}

#[test]
fn samples_of_idle_threads_do_not_linger() {
    for (groups, per_group) in [(5, 20), (1, 1), (2, 3)] {
        let sampler = Sampler::new(groups, per_group).unwrap();
        record_from_threads(&sampler, 8, 20_000);
        (0..(groups + 1) * per_group).for_each(|_| sampler.record(Duration::ZERO));
        assert_eq!(sampler.snapshot().max(), nanos(0));
    }
}

#[test]
fn old_samples_do_not_outlast_newer_ones_from_short_lived_threads() {
    for _ in 0..10 {
        let sampler = Sampler::default();
        record_from_threads(&sampler, 8, 20_000);
        for _ in 0..12 {
            thread::scope(|scope| {
                scope.spawn(|| (0..10).for_each(|_| sampler.record(Duration::ZERO)));
            });
        }
        assert_eq!(sampler.snapshot().max(), nanos(0));
    }
}

#[test]
fn a_run_of_zeros_is_the_same_as_each_of_them() {
    for zeros in [0, 1, 8, 9, 17, 18, 100, 1000] {
        let (mut at_once, mut each) = (Window::new(2, 3).unwrap(), Window::new(2, 3).unwrap());
        for window in [&mut at_once, &mut each] {
            (1..=7).for_each(|n| window.record(Duration::from_nanos(n)));
        }
        at_once.record_zeros(zeros);
        (0..zeros).for_each(|_| each.record(Duration::ZERO));
        assert_eq!(format!("{:?}", at_once.snapshot()), format!("{:?}", each.snapshot()));
    }
}
