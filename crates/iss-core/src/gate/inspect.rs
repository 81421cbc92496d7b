//! Reading the gate without changing it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Gate;
use super::slots::QUEUED;
use super::state::State;
use crate::clock::age;
use crate::executor::Load;
use crate::ledger::Ledger;
use crate::queue::Entry;
use crate::sync::thread::Thread;
use crate::{JobInfo, Latency, RequestState, Status, Totals};

impl State {
    /// When the job was given its slot, if it still has it.
    pub(super) fn started_at(&self, id: u64) -> Option<u64> {
        let ready = self.ready.iter().map(|(entry, started)| (entry.id(), started));
        let running = self.running_jobs().map(|(_, job)| (job.id, job.started));
        ready.chain(running).find(|&(job, _)| job == id).map(|(_, started)| started)
    }

    fn is_waiting(&self, id: u64) -> bool {
        self.queue.position(id).is_some() || self.queue.held(id).is_some()
    }
}

impl Gate {
    pub(crate) fn running(&self) -> usize {
        self.slots.read().running()
    }

    pub(crate) fn queued(&self) -> usize {
        self.lock().queue.len()
    }

    pub(super) fn in_line(&self) -> usize {
        if self.slots.read().has(QUEUED) { self.lock().queue.in_line() } else { 0 }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.lock().closed
    }

    pub(crate) fn position(&self, id: u64) -> Option<usize> {
        self.lock().queue.position(id)
    }

    pub(crate) fn has_slot(&self, id: u64) -> bool {
        let state = self.lock();
        !state.is_waiting(id) && state.started_at(id).is_some()
    }

    pub(crate) fn request_state(&self, id: u64) -> Option<RequestState> {
        let state = self.lock();
        if state.is_waiting(id) {
            return Some(RequestState::Queued);
        }
        if state.started_at(id).is_some() {
            return Some(RequestState::Running);
        }
        let withdrawn = state.tally.withdrawn.iter().find(|&&(job, _)| job == id);
        let is_known = (state.tally.forgotten + 1..=state.last_ticket).contains(&id);
        withdrawn.map(|&(_, why)| why.into()).or(is_known.then_some(RequestState::Finished))
    }

    pub(crate) fn load(&self) -> Load {
        let state = self.lock();
        Load {
            running: self.running(),
            queued: state.queue.len(),
            completed: state.tally.completed,
        }
    }

    /// `None` for a working group.
    pub(crate) fn status(self: &Arc<Self>) -> Option<Status> {
        let asked = self.clock.now();
        let read = |ledger: &mut Ledger| {
            let (wait, execution) =
                (Latency::of(ledger.waits.window()), Latency::of(&ledger.execution));
            let (policy, pinned) = (ledger.settings.policy(), ledger.pinned.is_some());
            let wait_limit = ledger.wait_limit(asked);
            (policy, pinned, wait_limit, ledger.totals, ledger.waits.inline, wait, execution)
        };
        let (policy, pinned, wait_limit, verdicts, inline, wait, execution) =
            self.with_ledger(read)?;
        let (name, wait, execution) = (self.name.to_string(), wait(), execution());
        let state = self.lock();
        let (word, now, tally) = (self.slots.read(), self.clock.now(), &state.tally);
        let ready = state.ready.iter().map(|(_, started)| started);
        let first_start = state.running_jobs().map(|(_, job)| job.started).chain(ready).min();
        let first_sent = state.queue.fronts().map(|entry| entry.work.sent()).min();
        let (cancelled, expired, refused) = (tally.cancelled, tally.expired, tally.refused);
        Some(Status {
            name,
            policy,
            threshold: word.threshold(),
            pinned,
            paused: state.paused,
            closed: state.closed,
            running: word.running(),
            queued: state.queue.len(),
            workers: state.crew.jobs,
            wait_limit,
            totals: Totals { cancelled, expired, refused, ..verdicts },
            inline_share: (verdicts.ran() > 0).then(|| inline as f64 / verdicts.ran() as f64),
            wait,
            execution,
            oldest_queued: first_sent.map(|sent| age(now, sent)),
            oldest_running: first_start.map(|started| age(now, started)),
        })
    }

    /// The running jobs, then up to `most_queued` waiting ones in the order that they will start.
    pub(crate) fn in_flight(&self, most_queued: usize) -> Vec<JobInfo> {
        let state = self.lock();
        let now = self.clock.now();
        let running = state.running_jobs().map(|(seat, job)| JobInfo {
            id: job.id,
            label: job.label.clone(),
            state: RequestState::Running,
            thread: seat.thread.as_ref().map(describe),
            age: age(now, job.started),
        });
        let info = |entry: &Entry, state, since| JobInfo {
            id: entry.id(),
            label: entry.label(),
            state,
            thread: None,
            age: age(now, since),
        };
        let ready =
            state.ready.iter().map(|(entry, started)| info(entry, RequestState::Running, started));
        let in_line = state.queue.iter().take(most_queued.min(state.queue.in_line()));
        let queued = in_line.map(|entry| info(entry, RequestState::Queued, entry.work.sent()));
        running.chain(ready).chain(queued).collect()
    }

    pub(crate) fn tickets(&self) -> Option<RangeInclusive<u64>> {
        let state = self.lock();
        Some(state.queue.front()?.ticket()..=state.last_ticket)
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.lock().paused
    }

    /// While a probe is attached, inline jobs and permits are listed one by one.
    pub(crate) fn count_probes(self: &Arc<Self>, change: isize) {
        let mut state = self.lock();
        state.probes = state.probes.saturating_add_signed(change);
        self.settle(state);
    }
}

fn describe(thread: &Thread) -> String {
    thread.name().map_or_else(|| format!("{:?}", thread.id()), str::to_owned)
}
