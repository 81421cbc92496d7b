//! How long a job will wait.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Gate;
use super::state::State;
use crate::Priority;
use crate::clock::age;
use crate::queue::Entry;

/// An estimate of a request's wait, and of its end.
pub(crate) struct Estimate {
    pub(crate) wait: Duration,
    pub(crate) completion: Duration,
}

/// Where a job will run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Route {
    Inline,
    Worker,
}

/// One of the two things that a job waits for: a slot, and a worker.
struct Bottleneck {
    taken: usize,
    limit: usize,
    /// How many jobs must end before it lets this one through.
    ends_needed: usize,
}

impl Bottleneck {
    fn new(taken: usize, limit: usize, ahead: usize) -> Self {
        Self { taken, limit, ends_needed: (taken + ahead + 1).saturating_sub(limit) }
    }

    /// `quiet_for` is the time since a slot was last freed or given out. All are in seconds.
    fn wait(&self, mean: f64, quiet_for: f64) -> f64 {
        if self.ends_needed == 0 {
            return 0.0;
        }
        // After the limit is lowered, the jobs above it still end side by side.
        let first_ends = self.taken.saturating_sub(self.limit) + 1;
        let between_first_ends = mean / self.taken.max(self.limit) as f64;
        let later_ends = self.ends_needed - first_ends;
        let ends =
            first_ends as f64 * between_first_ends + later_ends as f64 * mean / self.limit as f64;
        // The next end draws nearer as time passes, until it is overdue for every running job.
        // From then on the slots look stuck, and the longer they are, the longer they will be.
        ends - quiet_for.min(between_first_ends) + (quiet_for - mean).max(0.0)
    }
}

impl Gate {
    /// For a job that is not sent yet.
    pub(crate) fn estimate_for_new(
        self: &Arc<Self>,
        priority: Priority,
        route: Route,
    ) -> Option<Duration> {
        let (mean, last_end) = self.history()?;
        let state = self.lock();
        if state.paused {
            return None;
        }
        let ahead = state.queue.ahead_of(priority);
        let has_thread = route == Route::Inline || state.has_worker_room();
        if ahead == 0 && self.slots.read().has_room() && has_thread {
            return Some(Duration::ZERO);
        }
        Some(self.wait(&state, ahead, route == Route::Worker, mean?, last_end))
    }

    pub(crate) fn estimate(self: &Arc<Self>, id: u64) -> Option<Estimate> {
        let (mean, last_end) = self.history()?;
        let mean = mean?;
        let state = self.lock();
        if let Some((entry, ahead)) = state.queue.find(id) {
            let wait = self.wait(&state, ahead, entry.needs_worker(), mean, last_end);
            return (!state.paused)
                .then(|| Estimate { wait, completion: wait.saturating_add(mean) });
        }
        let left =
            state.started_at(id).map(|started| mean.saturating_sub(age(self.clock.now(), started)));
        Some(Estimate { wait: Duration::ZERO, completion: left.unwrap_or_default() })
    }

    fn history(self: &Arc<Self>) -> Option<(Option<Duration>, u64)> {
        self.with_ledger(|ledger| (ledger.expected_execution_time(), ledger.last_end))
    }

    fn wait(
        &self,
        state: &State,
        ahead: usize,
        needs_worker: bool,
        mean: Duration,
        last_end: u64,
    ) -> Duration {
        let last_move = last_end.max(state.last_start).max(self.filled_at.load(Relaxed));
        let (mean, quiet_for) =
            (mean.as_secs_f64(), age(self.clock.now(), last_move).as_secs_f64());
        let word = self.slots.read();
        let mut seconds =
            Bottleneck::new(word.running(), word.threshold(), ahead).wait(mean, quiet_for);
        // A caller needs no worker, but moves no faster than the jobs ahead of it.
        let behind_jobs = ahead > 0 && state.queue.front().is_some_and(Entry::needs_worker);
        if needs_worker || behind_jobs {
            let ahead = ahead - usize::from(!needs_worker);
            let crew = &state.crew;
            let cap = if crew.starved {
                crew.present.clamp(1, state.worker_cap)
            } else {
                state.worker_cap
            };
            let workers = Bottleneck::new(crew.jobs, cap, ahead);
            seconds = seconds.max(workers.wait(mean, quiet_for));
        }
        Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
    }
}
