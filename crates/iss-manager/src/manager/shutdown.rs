//! Ending every instance and working group within one time limit.

use std::thread;
use std::time::{Duration, Instant};

use iss_core::{Iss, ShutdownReport};
use iss_pool::WorkingGroup;

use super::Manager;

#[derive(Clone)]
enum Member {
    Instance(Iss),
    Group(WorkingGroup),
}

impl Member {
    fn is_busy(&self) -> bool {
        match self {
            Member::Instance(iss) => iss.running() + iss.queued() > 0,
            Member::Group(group) => {
                let status = group.status();
                status.busy + status.queued > 0
            }
        }
    }

    fn shutdown(&self, timeout: Duration) -> ShutdownReport {
        match self {
            Member::Instance(iss) => iss.shutdown(timeout),
            Member::Group(group) => group.shutdown(timeout),
        }
    }

    /// Closes it without waiting here and without cancelling anything. If the system refuses the
    /// thread, it is closed when its turn comes.
    fn close(self) {
        let closer = thread::Builder::new().name("iss-shutdown".to_owned());
        let _ = closer.spawn(move || self.shutdown(Duration::MAX));
    }
}

impl Manager {
    /// Closes every instance and working group, lets them drain side by side, and cancels what is
    /// still queued when `timeout` passes. The report is the sum of theirs. It may be called again.
    ///
    /// Where jobs of one stage send jobs to the next, shut the earlier stage down first.
    pub fn shutdown(&self, timeout: Duration) -> ShutdownReport {
        let began = Instant::now();
        self.write().closed = true;
        let groups = self.groups().into_iter().map(Member::Group);
        let members = groups.chain(self.instances().into_iter().map(Member::Instance));
        let (busy, idle): (Vec<_>, Vec<_>) = members.partition(Member::is_busy);
        // One that stayed open while another drained would go on taking jobs, only to cancel them.
        busy.iter().skip(1).cloned().for_each(Member::close);

        let mut total = ShutdownReport::default();
        for member in idle.iter().chain(&busy) {
            let report = member.shutdown(timeout.saturating_sub(began.elapsed()));
            total.cancelled += report.cancelled;
            total.still_running += report.still_running;
        }
        total
    }
}
