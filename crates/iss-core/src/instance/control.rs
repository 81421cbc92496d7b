//! Stepping in: pausing, pinning, new settings and shutdown.

use std::time::Duration;

use super::Iss;
use crate::settings::MAX_THRESHOLD;
use crate::{PinError, Settings, ShutdownReport};

impl Iss {
    /// Goes on accepting jobs, but starts none. Running jobs finish, and deadlines still pass.
    pub fn pause(&self) {
        self.gate.pause();
    }

    /// Ends a pause, and starts the waiting jobs in order.
    pub fn resume(&self) {
        self.gate.resume();
    }

    /// Blocks until no job runs or waits, and returns `false` if `timeout` passes first. Called
    /// inside a job, it does not wait for that job.
    pub fn wait_idle(&self, timeout: Duration) -> bool {
        self.gate.wait_idle(timeout)
    }

    /// Holds the threshold at this value, even outside its bounds, until [`unpin`](Self::unpin).
    ///
    /// # Errors
    /// If it is zero (use [`pause`](Self::pause)) or above 1,000,000.
    pub fn pin(&self, threshold: usize) -> Result<(), PinError> {
        if !(1..=MAX_THRESHOLD).contains(&threshold) {
            return Err(PinError { asked: threshold, most: MAX_THRESHOLD });
        }
        let now = self.gate.clock.now();
        self.with_ledger(|ledger| ledger.pin(Some(threshold), now));
        Ok(())
    }

    /// Gives the threshold back to the policy, which goes on from where it was.
    pub fn unpin(&self) {
        let now = self.gate.clock.now();
        self.with_ledger(|ledger| ledger.pin(None, now));
    }

    /// Puts new settings in force. No job is lost, and the samples, a pin and what the policy has
    /// learnt are kept. The starting threshold applies only under the fixed policy.
    pub fn reconfigure(&self, settings: Settings) {
        let old = self.settings();
        if settings != old || settings.remarks.differ_from(&old.remarks) {
            settings.remarks.log(self.name());
            self.gate.reconfigure(settings);
        }
    }

    /// The first step of [`shutdown`](Self::shutdown), with no wait: for ending several at once.
    #[doc(hidden)]
    pub fn close(&self) {
        self.gate.close();
    }

    /// Closes every clone of the instance, waits for accepted work to drain, and cancels what is
    /// still queued when `timeout` passes. It may be called again.
    ///
    /// Called inside a job, it does not wait for that job. Jobs that wait only for that job's slot
    /// cannot drain, so they are cancelled at once; with `Duration::MAX` they run after it.
    pub fn shutdown(&self, timeout: Duration) -> ShutdownReport {
        self.gate.shutdown(timeout)
    }
}
