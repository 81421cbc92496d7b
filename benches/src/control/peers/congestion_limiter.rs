//! The `congestion-limiter` crate's own algorithms, behind ISS's gate.
//!
//! Only the crate's limiter can make a `Sample`, and it times jobs on tokio's clock. So each job is
//! replayed on a paused clock through a limiter that merely hands its sample over. The algorithm
//! runs on a second paused clock, which follows the simulation's.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use async_trait::async_trait;
use congestion_limiter::aggregation::{Average, Percentile};
use congestion_limiter::limiter::{DefaultLimiter, Limiter, Outcome, Token};
use congestion_limiter::limits::{Aimd, LimitAlgorithm, Sample, Vegas, Windowed};
use iss_manager::{Controller, Decision, Measurement, Reason, Verdict};
use tokio::runtime::{Builder, Runtime};
use tokio::time::advance;

use super::Peer;
use crate::control::gate::Policy;
use crate::control::world::{MAXIMUM_THRESHOLD, STARTING_THRESHOLD};

/// Its Gradient is left out: in 0.1.0 it panics on any job that is quicker than the running mean.
pub(super) fn all() -> [Peer; 2] {
    let (start, bounds) = (STARTING_THRESHOLD, || 1..=MAXIMUM_THRESHOLD);
    [
        peer("congestion-limiter Vegas", move || Vegas::new(start, bounds())),
        peer("congestion-limiter AIMD", move || Aimd::new(start, bounds())),
    ]
}

fn peer<A>(name: &'static str, make: impl Fn() -> A + Copy + Send + Sync + 'static) -> Peer
where
    A: LimitAlgorithm + Send + Sync + 'static,
{
    // The crate makes each window last twice the upper bound, so this leaves the count to decide.
    let brief = Duration::from_micros(1);
    let mean = |jobs| {
        let windowed = move || Windowed::new(make(), Average::default()).with_min_samples(jobs);
        (
            format!("mean of {jobs}"),
            Policy::outside(move || Replay::new(windowed().with_max_window(brief))),
        )
    };
    let median = move || Windowed::new(make(), Percentile::default()).with_min_samples(30);
    let median = Policy::outside(move || Replay::new(median().with_max_window(brief)));
    let settings = vec![mean(30), mean(300), mean(1_000), ("median of 30".into(), median)];
    Peer { name, defaults: Policy::outside(move || Replay::new(make())), settings }
}

#[derive(Debug)]
struct HandOver(Sender<Sample>);

#[async_trait]
impl LimitAlgorithm for HandOver {
    fn limit(&self) -> usize {
        MAXIMUM_THRESHOLD
    }

    async fn update(&self, sample: Sample) -> usize {
        self.0.send(sample).expect("the replay holds the receiver");
        self.limit()
    }
}

struct Replay<A> {
    algorithm: A,
    sampler: DefaultLimiter<HandOver>,
    samples: Receiver<Sample>,
    /// Stand-ins for the other jobs in flight.
    others: Vec<Token>,
    job_clock: Runtime,
    world_clock: Runtime,
    now_ns: u64,
}

impl<A> Replay<A> {
    fn new(algorithm: A) -> Self {
        let paused = || {
            let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
            runtime.expect("a runtime with no threads starts")
        };
        let (sender, samples) = mpsc::channel();
        let sampler = DefaultLimiter::new(HandOver(sender));
        let (job_clock, world_clock) = (paused(), paused());
        Self { algorithm, sampler, samples, others: Vec::new(), job_clock, world_clock, now_ns: 0 }
    }
}

impl<A: LimitAlgorithm + Send + 'static> Controller for Replay<A> {
    fn observe(&mut self, job: &Measurement<'_>) -> Option<Decision> {
        // On real sockets, a job ends inside another runtime.
        tokio::task::block_in_place(|| self.replay(job))
    }
}

impl<A: LimitAlgorithm> Replay<A> {
    fn replay(&mut self, job: &Measurement<'_>) -> Option<Decision> {
        let outcome =
            if job.verdict == Verdict::Success { Outcome::Success } else { Outcome::Overload };
        self.job_clock.block_on(async {
            self.others.truncate(job.running - 1);
            while self.others.len() < job.running - 1 {
                self.others.push(self.sampler.try_acquire().await?);
            }
            let token = self.sampler.try_acquire().await?;
            advance(job.execution_time()).await;
            Some(self.sampler.release(token, Some(outcome)).await)
        })?;
        let sample = self.samples.try_recv().ok()?;
        let step = job.ended_ns - std::mem::replace(&mut self.now_ns, job.ended_ns);
        let threshold = self.world_clock.block_on(async {
            advance(Duration::from_nanos(step)).await;
            self.algorithm.update(sample).await
        });
        Some(Decision { threshold, reason: Reason::Other("congestion-limiter's rule") })
    }
}

#[cfg(test)]
mod tests {
    use crate::control::{run, targets};

    #[test]
    fn every_algorithm_hears_of_jobs_and_moves_the_threshold() {
        let mut world = targets::draw("plateau", 0);
        world.phases[0].length = 0.05;
        for peer in super::all() {
            for policy in [&peer.defaults, &peer.settings[0].1] {
                assert!(run(&world, policy)[0].thresholds.len() > 1, "{}", peer.name);
            }
        }
    }
}
