//! Watching the time after a cut, for `ledger::holders`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Gate;
use crate::ledger::Ledger;

/// In `silence_due`: no cut is being watched.
pub(super) const NEVER: u64 = u64::MAX;

impl Gate {
    /// Checks now, and again later if the cut is still to be watched. With no lock held.
    pub(super) fn check_silence(self: &Arc<Self>) {
        let (now, running) = (self.clock.now(), self.running());
        // Stored under the ledger's lock, so that a cut cannot fall between the check and the store.
        let check = |ledger: &mut Ledger| {
            let due = ledger.check_silence(running, now);
            self.silence_due.store(due.unwrap_or(NEVER), Relaxed);
            due
        };
        let due = self.with_ledger(check).flatten();
        if let Some(due) = due.filter(|_| !self.moved_by_hand.load(Relaxed)) {
            let mut state = self.lock();
            let delay = Duration::from_nanos(due - now);
            state.silence_alarm = self.check_after(delay, Self::check_silence);
            if state.silence_alarm.is_none() {
                // The next cut tries again.
                self.silence_due.store(NEVER, Relaxed);
            }
        }
    }
}
