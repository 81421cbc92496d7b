//! Ending every instance and working group within one time limit.

use std::time::{Duration, Instant};

use iss_core::{Iss, ShutdownReport};
use iss_pool::WorkingGroup;

use super::Manager;

impl Manager {
    /// Closes every instance and working group, lets them drain side by side, and cancels what is
    /// still queued when `timeout` passes. The report is the sum of theirs. It may be called again.
    ///
    /// Where jobs of one stage send jobs to the next, shut the earlier stage down first.
    pub fn shutdown(&self, timeout: Duration) -> ShutdownReport {
        let began = Instant::now();
        self.write().closed = true;
        let (groups, instances) = (self.groups(), self.instances());
        // One that stayed open while another drained would go on taking jobs, only to cancel them.
        groups.iter().for_each(WorkingGroup::close);
        instances.iter().for_each(Iss::close);

        let left = || timeout.saturating_sub(began.elapsed());
        let of_groups = groups.iter().map(|group| group.shutdown(left()));
        let reports = of_groups.chain(instances.iter().map(|iss| iss.shutdown(left())));
        reports.fold(ShutdownReport::default(), |sum, report| ShutdownReport {
            cancelled: sum.cancelled + report.cancelled,
            still_running: sum.still_running + report.still_running,
        })
    }
}
