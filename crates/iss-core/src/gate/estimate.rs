//! How long a job will wait.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Gate;
use super::state::State;
use crate::Priority;

/// What an estimate is made from.
struct Outlook {
    /// How many running or waiting jobs must end before this one starts.
    ends_needed: usize,
    /// How many run side by side meanwhile.
    lanes: usize,
    /// Since a slot was last freed or given out.
    quiet_for: Duration,
}

impl Outlook {
    fn wait(&self, mean: Duration) -> Duration {
        if self.ends_needed == 0 {
            return Duration::ZERO;
        }
        let (mean, quiet_for) = (mean.as_secs_f64(), self.quiet_for.as_secs_f64());
        let between_ends = mean / self.lanes as f64;
        // The next end draws nearer as time passes, until it is overdue for every running job.
        // From then on the slots look stuck, and the longer they are, the longer they will be.
        let overdue = (quiet_for - mean).max(0.0);
        let seconds =
            self.ends_needed as f64 * between_ends - quiet_for.min(between_ends) + overdue;
        Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
    }
}

/// An estimate of a request's wait, and of its end.
pub(crate) struct Estimate {
    pub(crate) wait: Duration,
    pub(crate) completion: Duration,
}

impl Gate {
    /// For a job that is not sent yet.
    pub(crate) fn estimate_for_new(self: &Arc<Self>, priority: Priority) -> Option<Duration> {
        let (mean, last_end) = self.history()?;
        let state = self.lock();
        if state.paused {
            return None;
        }
        let ahead = state.queue.ahead_of(priority);
        if ahead == 0 && self.slots.read().has_room() && !self.always_queue() {
            return Some(Duration::ZERO);
        }
        let needs_worker = state.queue.front().is_none_or(|head| head.needs_worker());
        let outlook = self.outlook(&state, ahead, needs_worker, last_end);
        if outlook.ends_needed == 0 { Some(Duration::ZERO) } else { Some(outlook.wait(mean?)) }
    }

    pub(crate) fn estimate(self: &Arc<Self>, id: u64) -> Option<Estimate> {
        let (mean, last_end) = self.history()?;
        let mean = mean?;
        let state = self.lock();
        if let Some((entry, ahead)) = state.queue.find(id) {
            let wait = self.outlook(&state, ahead, entry.needs_worker(), last_end).wait(mean);
            return (!state.paused)
                .then(|| Estimate { wait, completion: wait.saturating_add(mean) });
        }
        let ran_for = |started| Duration::from_nanos(self.clock.now().saturating_sub(started));
        let left = state.started_at(id).map(|started| mean.saturating_sub(ran_for(started)));
        Some(Estimate { wait: Duration::ZERO, completion: left.unwrap_or_default() })
    }

    fn history(self: &Arc<Self>) -> Option<(Option<Duration>, u64)> {
        self.with_ledger(|ledger| (ledger.execution.mean(), ledger.last_end))
    }

    fn outlook(&self, state: &State, ahead: usize, needs_worker: bool, last_end: u64) -> Outlook {
        let word = self.slots.read();
        let ends_for = |taken: usize, limit: usize| (taken + ahead + 1).saturating_sub(limit);
        let mut ends_needed = ends_for(word.running(), word.threshold());
        let mut lanes = word.threshold();
        // A caller needs no worker, but moves no faster than the jobs ahead of it.
        let waits_for_workers =
            needs_worker || state.queue.front().is_some_and(|e| e.needs_worker());
        if waits_for_workers && state.worker_cap < lanes {
            let own = usize::from(!needs_worker);
            ends_needed = ends_needed.max(ends_for(state.crew.jobs, state.worker_cap + own));
            lanes = state.worker_cap;
        }
        let last_move = last_end.max(state.last_start).max(self.filled_at.load(Relaxed));
        let quiet_for = Duration::from_nanos(self.clock.now().saturating_sub(last_move));
        Outlook { ends_needed, lanes, quiet_for }
    }
}
