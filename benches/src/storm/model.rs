//! The simulated back ends of a storm.

use std::collections::HashMap;

use super::stations::{Station, Stations};
use crate::control::backend::{Backend, Place};
use crate::control::{Ideal, Phase, World};

/// A back end in virtual time. Jobs are known by a number, and times are in seconds.
pub(super) trait Model {
    fn admit(&mut self, job: usize);
    /// Stops work on a job whose caller has left.
    fn remove(&mut self, job: usize);
    fn set_capacity(&mut self, capacity: usize);
    /// Runs until a job ends or `limit` passes. Returns the time taken, and that job.
    fn run(&mut self, limit: f64) -> (f64, Option<usize>);
}

/// What a back end is made of. Its world gives its capacity, its job time and its jobs' sizes.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    /// One server that all jobs share, along the world's curve.
    Curve,
    /// A network delay, then a pool of workers with its own line.
    Pool {
        /// The delay's share of a lone job's time.
        network: f64,
    },
    /// Ample workers, then one lock.
    Lock,
    /// A short delay, then a server that takes whatever waits as one batch.
    Batches,
}

impl Layout {
    pub(super) fn model(self, world: &World) -> Box<dyn Model + '_> {
        let (first, random) = (world.phases[0], world.random.clone());
        if let Self::Curve = self {
            let backend = Backend::new(world, random);
            return Box::new(Shared { backend, first, places: HashMap::new() });
        }
        let plan = move |capacity| self.stations(first, capacity);
        Box::new(Stations::new(plan, first.capacity, world.sizes, random))
    }

    /// The stations of a back end that was built for the `first` phase, and now has this `capacity`.
    fn stations(self, first: Phase, capacity: usize) -> Vec<Station> {
        let (time, slots) = (first.job_time, capacity as f64);
        match self {
            Self::Curve => Vec::new(),
            Self::Pool { network } => {
                let workers = (slots * (1.0 - network)).ceil() as usize;
                vec![Station::delay(network * time), Station::pool(workers, (1.0 - network) * time)]
            }
            Self::Lock => {
                let outside = time * (1.0 - 1.0 / first.capacity as f64);
                vec![Station::pool(2 * first.capacity, outside), Station::pool(1, time / slots)]
            }
            Self::Batches => {
                let batch = capacity.div_ceil(2);
                let each = 0.2 * time / batch as f64;
                vec![
                    Station::delay(0.2 * time),
                    Station { servers: 1, batch, fixed: 0.4 * time, each },
                ]
            }
        }
    }

    /// What the best fixed threshold makes of a phase.
    pub(super) fn ideal(self, world: &World, phase: &Phase) -> Ideal {
        if let Self::Curve = self {
            return world.ideal(phase);
        }
        let stations = self.stations(world.phases[0], phase.capacity);
        let peak = stations.iter().map(Station::peak).fold(f64::INFINITY, f64::min);
        let rate = |callers| {
            let mut model = self.model(world);
            model.set_capacity(phase.capacity);
            closed_loop(&mut *model, callers)
        };
        // Against the same job sizes, so that their luck cancels out.
        let most = 8 * phase.capacity;
        let (saturated, thresholds) = (rate(most), Vec::from_iter(1..=most));
        let knee = 1 + thresholds.partition_point(|&callers| rate(callers) < 0.97 * saturated);
        Ideal { knee, peak, time_at_knee: knee as f64 / (0.97 * peak) }
    }
}

/// The jobs a second of so many callers, who each send one job after another.
fn closed_loop(model: &mut dyn Model, callers: usize) -> f64 {
    const JOBS: usize = 10_000;
    (0..callers).for_each(|job| model.admit(job));
    let mut seconds = 0.0;
    for job in callers..callers + JOBS {
        seconds += model.run(f64::INFINITY).0;
        model.admit(job);
    }
    JOBS as f64 / seconds
}

struct Shared<'a> {
    backend: Backend<'a, usize>,
    first: Phase,
    places: HashMap<usize, Place>,
}

impl Model for Shared<'_> {
    fn admit(&mut self, job: usize) {
        self.places.extend(self.backend.admit(job).map(|place| (job, place)));
    }

    fn remove(&mut self, job: usize) {
        if let Some(place) = self.places.remove(&job) {
            self.backend.remove(place);
        }
    }

    fn set_capacity(&mut self, capacity: usize) {
        self.backend.enter(Phase { capacity, ..self.first });
    }

    fn run(&mut self, limit: f64) -> (f64, Option<usize>) {
        let (elapsed, ended) = self.backend.run(limit);
        (elapsed, ended.map(|(job, _)| job).inspect(|job| _ = self.places.remove(job)))
    }
}
