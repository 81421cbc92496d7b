//! A modelled server that slows down past its capacity. Its jobs sleep; they use no CPU.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// The share of its best rate that the server keeps however crowded it is.
pub(super) const FLOOR: f64 = 0.05;

/// The jobs inside share the server equally, so one counter tracks the progress of them all.
pub(super) struct Server {
    capacity: usize,
    inside: Mutex<Inside>,
}

struct Inside {
    /// The work that a job would have had done, had it been inside from the start.
    progress: Duration,
    as_of: Instant,
    /// Each job's thread, by the progress at which it ends and its order of arrival.
    jobs: BTreeMap<(Duration, u64), Thread>,
    arrivals: u64,
}

/// The work done per second, in seconds, with `jobs` inside.
fn total_rate(capacity: usize, jobs: usize) -> f64 {
    let (capacity, jobs) = (capacity as f64, jobs as f64);
    if jobs <= capacity { jobs } else { capacity * (capacity / jobs).powi(2).max(FLOOR) }
}

impl Server {
    pub(super) fn new(capacity: usize) -> Self {
        let inside = Inside {
            progress: Duration::ZERO,
            as_of: Instant::now(),
            jobs: BTreeMap::new(),
            arrivals: 0,
        };
        Self { capacity, inside: Mutex::new(inside) }
    }

    /// Blocks until a job that would take `size` on an idle server is done.
    pub(super) fn serve(&self, size: Duration) {
        let mut inside = self.caught_up();
        inside.arrivals += 1;
        let key = (inside.progress + size, inside.arrivals);
        inside.jobs.insert(key, thread::current());
        while inside.jobs.contains_key(&key) {
            // Only the next job to end watches the clock. Arrivals can only make its alarm early.
            let alarm = self.next_end(&inside).filter(|_| inside.jobs.keys().next() == Some(&key));
            drop(inside);
            alarm.map_or_else(thread::park, thread::park_timeout);
            inside = self.caught_up();
        }
    }

    /// Ends each job that is due at its exact modelled time, however late this thread woke.
    fn caught_up(&self) -> MutexGuard<'_, Inside> {
        let mut inside = self.inside.lock().expect("the model does not panic");
        let (now, before) = (Instant::now(), inside.jobs.len());
        while let Some(left) = self.next_end(&inside) {
            if inside.as_of + left > now {
                let done = (now - inside.as_of).mul_f64(self.speed(&inside));
                inside.progress += done;
                break;
            }
            inside.as_of += left;
            if let Some(((end, _), thread)) = inside.jobs.pop_first() {
                inside.progress = end;
                thread.unpark();
            }
        }
        inside.as_of = now;
        if let Some(next) = inside.jobs.values().next().filter(|_| inside.jobs.len() < before) {
            next.unpark();
        }
        inside
    }

    fn next_end(&self, inside: &Inside) -> Option<Duration> {
        let (end, _) = inside.jobs.keys().next()?;
        Some(end.saturating_sub(inside.progress).div_f64(self.speed(inside)))
    }

    /// How fast each job runs, where 1 is its speed on an idle server.
    fn speed(&self, inside: &Inside) -> f64 {
        total_rate(self.capacity, inside.jobs.len()) / inside.jobs.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_peaks_at_capacity_and_falls_to_the_floor() {
        assert_eq!([1, 8, 16, 32, 500].map(|jobs| total_rate(8, jobs)), [1.0, 8.0, 2.0, 0.5, 0.4]);
    }
}
