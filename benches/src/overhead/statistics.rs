//! Recording samples and reading them back.

use std::array;
use std::hint::black_box;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use iss_manager::Sampler;
use prometheus::HistogramOpts;

use super::race::{Contender, Race, Unit};
use super::shared_among;
use crate::random::Random;

const SAMPLES: usize = 128;

/// Times around 20 ms. Each contender gets them ready in its own unit.
fn samples<T>(convert: fn(Duration) -> T) -> [T; SAMPLES] {
    let mut random = Random::new(1);
    array::from_fn(|_| convert(Duration::from_millis(20).mul_f64(random.lognormal(0.5))))
}

fn micros(time: Duration) -> u64 {
    time.as_micros() as u64
}

pub(super) fn prometheus_histogram() -> Result<prometheus::Histogram> {
    Ok(prometheus::Histogram::with_opts(HistogramOpts::new("job_seconds", "Job time"))?)
}

/// Microseconds to two digits, and no larger than the samples need: the smaller it is, the
/// faster it reads.
fn hdr_histogram() -> Result<hdrhistogram::Histogram<u64>> {
    let mut histogram = hdrhistogram::Histogram::new(2)?;
    samples(micros).into_iter().try_for_each(|sample| histogram.record(sample))?;
    Ok(histogram)
}

fn sampler() -> Sampler {
    let sampler = Sampler::default();
    samples(|time| time).into_iter().for_each(|sample| sampler.record(sample));
    sampler
}

fn repeating<T>(
    threads: usize,
    name: &str,
    step: impl Fn(usize) -> T + Sync + 'static,
) -> Vec<Contender> {
    vec![shared_among(threads, name, move |times| {
        for time in 0..times {
            black_box(step(time % SAMPLES));
        }
        Ok(())
    })]
}

pub(super) fn record(threads: usize) -> Result<Race> {
    let (sampler, times) = (sampler(), samples(|time| time));
    let ours = repeating(threads, "Sampler", move |at| sampler.record(times[at]));
    let (histogram, times) = (prometheus_histogram()?, samples(|time| time.as_secs_f64()));
    let prometheus = repeating(threads, "prometheus", move |at| histogram.observe(times[at]));
    let (histogram, times) = (Mutex::new(hdr_histogram()?), samples(micros));
    let locked = repeating(threads, "Mutex<hdrhistogram>", move |at| {
        histogram.lock().expect("recording does not panic").record(times[at])
    });
    Ok(Race::new(Unit::SecondsPerJob, ours)
        .against(2.0, prometheus)
        .against((threads > 1).then_some(2.0), locked))
}

pub(super) fn mean() -> Result<Race> {
    reading(Sampler::mean, hdrhistogram::Histogram::mean)
}

pub(super) fn p99() -> Result<Race> {
    reading(
        |sampler| sampler.snapshot().quantile(0.99),
        |histogram| histogram.value_at_quantile(0.99),
    )
}

fn reading<A, B>(
    ours: impl Fn(&Sampler) -> A + Sync + 'static,
    theirs: impl Fn(&hdrhistogram::Histogram<u64>) -> B + Sync + 'static,
) -> Result<Race> {
    let (sampler, histogram) = (sampler(), hdr_histogram()?);
    let ours = repeating(1, "Sampler", move |_| ours(black_box(&sampler)));
    let theirs = repeating(1, "hdrhistogram", move |_| theirs(black_box(&histogram)));
    Ok(Race::new(Unit::SecondsPerJob, ours).against(2.0, theirs))
}
