//! Workloads that need nothing but this process. Each job is a fixed amount of work, not of time.

use std::hint::{self, black_box};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::{Flags, Job};
use crate::random::Random;
use crate::report::Report;

/// Steps of [`compute`] that take roughly a millisecond.
const MILLISECOND: f64 = 500_000.0;
const USUAL_CALLERS: usize = 64;
const SIZE_SIGMA: f64 = 0.3;
/// 2 MiB: about one core's own cache, so a few buffers fit in the shared one and dozens do not.
const BUFFER_WORDS: usize = 1 << 19;

pub(crate) fn cpu(flags: Flags) -> Result<Report> {
    compare("cpu", "Jobs that only compute", &flags, USUAL_CALLERS, |random| {
        compute(0.5 * random.lognormal(SIZE_SIGMA));
    })
}

pub(crate) fn waiting(flags: Flags) -> Result<Report> {
    compare(
        "waiting",
        "Jobs that sleep 2 ms and compute a little",
        &flags,
        2 * USUAL_CALLERS,
        |random| {
            thread::sleep(Duration::from_millis(2).mul_f64(random.lognormal(SIZE_SIGMA)));
            compute(0.1);
        },
    )
}

pub(crate) fn scan(flags: Flags) -> Result<Report> {
    // The buffer freed last is taken next, so the memory in use grows with the jobs that run.
    let buffers = Mutex::new(vec![
        one_cycle(&mut Random::new(flags.seed));
        flags.callers.unwrap_or(USUAL_CALLERS)
    ]);
    let stack = || buffers.lock().expect("no job panics");
    compare(
        "scan",
        "Jobs that each read all over a 2 MiB buffer",
        &flags,
        USUAL_CALLERS,
        |random| {
            let buffer = stack().pop().expect("there is a buffer for each caller");
            let start = random.below(BUFFER_WORDS) as u32;
            black_box((0..BUFFER_WORDS / 8).fold(start, |at, _| buffer[at as usize]));
            stack().push(buffer);
        },
    )
}

pub(crate) fn spin(flags: Flags) -> Result<Report> {
    let locked = AtomicBool::new(false);
    compare(
        "spin",
        "Jobs that hold one spin lock for a quarter of their work",
        &flags,
        USUAL_CALLERS,
        |random| {
            let size = random.lognormal(SIZE_SIGMA);
            compute(0.3 * size);
            while locked.load(Ordering::Relaxed) || locked.swap(true, Ordering::Acquire) {
                hint::spin_loop();
            }
            compute(0.1 * size);
            locked.store(false, Ordering::Release);
        },
    )
}

fn compare(
    name: &str,
    about: &str,
    flags: &Flags,
    usual_callers: usize,
    job: impl Fn(&mut Random) + Sync,
) -> Result<Report> {
    let shared = |_| -> Job {
        Box::new(|random| {
            job(random);
            Ok(())
        })
    };
    super::compare(
        name,
        about,
        flags,
        (0..flags.callers.unwrap_or(usual_callers)).map(shared).collect(),
    )
}

/// A chain of dependent steps, which the compiler cannot shorten.
fn compute(milliseconds: f64) {
    let step = |x: u64, _| (x ^ (x >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    black_box((0..(milliseconds * MILLISECOND) as u64).fold(black_box(1), step));
}

/// Each word holds the index of the next, in one random cycle that defeats the prefetcher.
fn one_cycle(random: &mut Random) -> Vec<u32> {
    let mut next: Vec<u32> = (0..BUFFER_WORDS as u32).collect();
    for at in (1..BUFFER_WORDS).rev() {
        next.swap(at, random.below(at));
    }
    next
}
