//! Turning a job away: judging its wait at the door, and counting and announcing each refusal.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::admit::Refused;
use super::{Gate, Route};
use crate::clock::nanos;
use crate::queue::WaitLimits;
use crate::{Event, Priority, Refusal, Rejected};

impl Gate {
    /// The `maximum_wait` that applies, if any.
    #[inline]
    fn maximum_wait(&self, limits: WaitLimits) -> Option<Duration> {
        let maximum = self.maximum_wait.load(Relaxed);
        (maximum < u64::MAX && limits != WaitLimits::Neither).then(|| Duration::from_nanos(maximum))
    }

    /// When a job that is sent now expires: at its own `deadline` or at `maximum_wait`, if ever.
    #[inline]
    pub(crate) fn due(&self, deadline: Option<Duration>, limits: WaitLimits) -> Option<u64> {
        let longest = deadline.into_iter().chain(self.maximum_wait(limits)).min()?;
        Some(self.clock.deadline_time().saturating_add(nanos(longest)))
            .filter(|&due| due < u64::MAX)
    }

    /// Whether a job that is sent now is estimated to wait for longer than the instance allows.
    #[inline]
    pub(crate) fn would_wait_too_long(
        self: &Arc<Self>,
        limits: WaitLimits,
        priority: Priority,
        route: Route,
    ) -> bool {
        let limit = if limits == WaitLimits::SetAndLearnt && self.has_learnt_patience.load(Relaxed)
        {
            let now = self.clock.now();
            self.with_ledger(|ledger| ledger.wait_limit(now)).flatten().map(|limit| limit.longest)
        } else {
            self.maximum_wait(limits)
        };
        limit.is_some_and(|limit| self.would_outwait(limit, priority, route))
    }

    /// A closed gate has a better reason to give, so there it is `false`.
    pub(crate) fn would_outwait(
        self: &Arc<Self>,
        limit: Duration,
        priority: Priority,
        route: Route,
    ) -> bool {
        self.estimate_for_new(priority, route) > Some(limit) && !self.is_closed()
    }

    /// Tells the policy, through the jobs that now run, that more slots were wanted.
    pub(crate) fn note_demand(&self) {
        self.demand_until.store(self.clock.now().saturating_add(1), Relaxed);
    }

    /// Counts and announces a refusal, with no lock held. Each passes through here once, except that
    /// of a doomed caller, who is withdrawn from the queue.
    #[cold]
    pub(crate) fn refuse(self: &Arc<Self>, refusal: Refusal) -> Refusal {
        self.lock().tally.refused += 1;
        self.listeners.send(Event::Refused(refusal));
        self.note_turned_away(refusal);
        refusal
    }

    /// For a job that was refused, or that waited and got no slot. With no lock held.
    pub(super) fn note_turned_away(self: &Arc<Self>, refusal: Refusal) {
        if refusal.is_for_load() && self.ledger.is_some() {
            self.note_demand();
            self.extend_spell(refusal);
        }
    }

    pub(crate) fn retry_after(self: &Arc<Self>, refusal: Refusal) -> Option<Duration> {
        refusal.is_for_load().then(|| self.estimate_for_new(Priority::Low, Route::Worker))?
    }

    #[cold]
    pub(crate) fn reject<F>(self: &Arc<Self>, job: F, refusal: Refusal) -> Rejected<F> {
        Rejected::new(job, refusal, self.retry_after(self.refuse(refusal)))
    }

    /// Hands a refused job back as the type that it was sent as.
    #[cold]
    pub(crate) fn hand_back<F: 'static>(self: &Arc<Self>, refused: Refused) -> Rejected<F> {
        let Refused(mut entry, refusal) = refused;
        let mut job: Option<F> = None;
        entry.work.hand_back(&mut job);
        self.reject(job.expect("a refused entry still holds its job"), refusal)
    }
}
