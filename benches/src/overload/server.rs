//! A modelled server that slows down past its capacity. Its jobs sleep; they use no CPU.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

/// The share of its best rate that the server keeps however crowded it is.
pub(super) const FLOOR: f64 = 0.05;

pub(super) struct Server {
    inside: Arc<Mutex<Inside>>,
    /// Tells the thread that ends jobs of a change, and stops it by being dropped.
    changed: mpsc::Sender<()>,
}

/// The jobs inside share the server equally, so one counter tracks the progress of them all.
struct Inside {
    capacity: usize,
    /// The work that a job would have had done, had it been inside from the start.
    progress: Duration,
    as_of: Instant,
    /// By the progress at which each ends, and its order of arrival.
    jobs: BTreeMap<(Duration, u64), oneshot::Sender<()>>,
    arrivals: u64,
}

/// The work done per second, in seconds, with `jobs` inside.
fn total_rate(capacity: usize, jobs: usize) -> f64 {
    let (capacity, jobs) = (capacity as f64, jobs as f64);
    if jobs <= capacity { jobs } else { capacity * (capacity / jobs).powi(2).max(FLOOR) }
}

impl Server {
    pub(super) fn new(capacity: usize) -> Self {
        let (progress, as_of, jobs) = (Duration::ZERO, Instant::now(), BTreeMap::new());
        let inside = Arc::new(Mutex::new(Inside { capacity, progress, as_of, jobs, arrivals: 0 }));
        let ((changed, changes), watched) = (mpsc::channel(), Arc::clone(&inside));
        thread::spawn(move || {
            loop {
                let left = caught_up(&watched).next_end().unwrap_or(Duration::MAX);
                if changes.recv_timeout(left) == Err(mpsc::RecvTimeoutError::Disconnected) {
                    return;
                }
            }
        });
        Self { inside, changed }
    }

    /// Starts a job that would take `size` on an idle server. It runs to its end even if no one
    /// waits for it any more, as a database's query does.
    pub(super) fn start(&self, size: Duration) -> oneshot::Receiver<()> {
        let ((end, ended), mut inside) = (oneshot::channel(), caught_up(&self.inside));
        inside.arrivals += 1;
        let key = (inside.progress + size, inside.arrivals);
        inside.jobs.insert(key, end);
        // Otherwise the arrival can only have made the alarm early.
        if inside.jobs.keys().next() == Some(&key) {
            self.changed.send(()).ok();
        }
        ended
    }

    /// Blocks until such a job is done.
    pub(super) fn serve(&self, size: Duration) {
        self.start(size).blocking_recv().expect("the server outlives this call");
    }
}

/// Ends each job that is due at its exact modelled time, however late this thread woke.
fn caught_up(inside: &Mutex<Inside>) -> MutexGuard<'_, Inside> {
    let mut inside = inside.lock().expect("the model does not panic");
    let now = Instant::now();
    while let Some(left) = inside.next_end() {
        if inside.as_of + left > now {
            let done = (now - inside.as_of).mul_f64(inside.speed());
            inside.progress += done;
            break;
        }
        inside.as_of += left;
        if let Some(((progress, _), end)) = inside.jobs.pop_first() {
            inside.progress = progress;
            end.send(()).ok();
        }
    }
    inside.as_of = now;
    inside
}

impl Inside {
    fn next_end(&self) -> Option<Duration> {
        let (end, _) = self.jobs.keys().next()?;
        Some(end.saturating_sub(self.progress).div_f64(self.speed()))
    }

    /// How fast each job runs, where 1 is its speed on an idle server.
    fn speed(&self) -> f64 {
        total_rate(self.capacity, self.jobs.len()) / self.jobs.len() as f64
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
