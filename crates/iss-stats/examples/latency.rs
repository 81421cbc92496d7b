//! Times some work on two threads and prints the recent latency.

use std::hint::black_box;
use std::time::Instant;

use iss_stats::{Sampler, WindowError};

fn main() -> Result<(), WindowError> {
    let sampler = Sampler::new(5, 20)?;
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                for size in 0..500_u64 {
                    let start = Instant::now();
                    black_box((0..size * 100).map(black_box).sum::<u64>());
                    sampler.record(start.elapsed());
                }
            });
        }
    });

    let recent = sampler.snapshot();
    println!("the last {} of {} samples", recent.count(), recent.total_count());
    for (name, reading) in [
        ("min", recent.min()),
        ("mean", recent.mean()),
        ("p99", recent.quantile(0.99)),
        ("max", recent.max()),
        ("std dev", recent.std_dev()),
    ] {
        println!("{name:>8}: {:?}", reading.unwrap_or_default());
    }
    Ok(())
}
