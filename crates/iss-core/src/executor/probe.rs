//! What a monitor sees of an instance or a working group.

use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};

use crate::gate::Gate;
use crate::{Event, Iss, JobInfo};

/// A view of an instance or a [`JobQueue`](super::JobQueue) that does not keep it alive.
///
/// While one exists, inline jobs and permits are listed one by one, which takes a lock per job.
#[derive(Debug)]
#[must_use]
pub struct Probe {
    gate: Weak<Gate>,
    name: Box<str>,
    is_timed: bool,
}

impl Probe {
    pub(super) fn attach(gate: &Arc<Gate>) -> Self {
        gate.count_probes(1);
        Self { gate: Arc::downgrade(gate), name: gate.name.clone(), is_timed: false }
    }

    /// The name of what it watches.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the jobs that it lists have ages. An instance's do, and a job queue's do not.
    pub fn is_timed(&self) -> bool {
        self.is_timed
    }

    /// The running jobs, then the head of the queue unless it is empty or paused. `None` once the
    /// instance or queue is gone, or is shut down and has drained.
    pub fn look(&self) -> Option<Vec<JobInfo>> {
        let gate = self.gate.upgrade()?;
        let jobs = gate.in_flight(usize::from(!gate.is_paused()));
        (!(jobs.is_empty() && gate.is_closed() && gate.queued() == 0)).then_some(jobs)
    }

    /// From the ticket of the queue's head to the newest, unless no job is in line. Tickets rise in
    /// the order that jobs join the line, so they can date a job that has no age. Ids cannot: a held
    /// job has its id long before it joins.
    pub fn tickets(&self) -> Option<RangeInclusive<u64>> {
        self.gate.upgrade()?.tickets()
    }

    /// Sends an event to the listeners of what it watches.
    pub fn report(&self, event: Event) {
        if let Some(gate) = self.gate.upgrade() {
            gate.listeners.send(event);
        }
    }
}

impl From<&Iss> for Probe {
    fn from(iss: &Iss) -> Self {
        let mut probe = Self::attach(iss.gate());
        probe.is_timed = true;
        probe
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        if let Some(gate) = self.gate.upgrade() {
            gate.count_probes(-1);
        }
    }
}
