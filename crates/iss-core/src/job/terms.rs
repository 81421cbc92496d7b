//! A job's options, and the ways into the gate that they lead to.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use crate::gate::{Admission, Gate, Route, Slot};
use crate::queue::{Options, WaitLimits};
use crate::verdict::{Ending, run_judged};
use crate::{
    Execution, Judge, Permit, Priority, Refusal, Rejected, Request, Verdict, nesting, permit,
    request,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Terms<'a> {
    pub(super) label: Option<Cow<'a, str>>,
    pub(super) priority: Priority,
    pub(super) deadline: Option<Duration>,
    pub(super) refuse_if_late: bool,
    pub(super) is_patient: bool,
    pub(super) wait_for_room: Option<Duration>,
}

impl Terms<'_> {
    pub(super) fn into_owned(self) -> Terms<'static> {
        let Self { label, priority, deadline, refuse_if_late, is_patient, wait_for_room } = self;
        let label = label.map(|label| Cow::Owned(label.into_owned()));
        Terms { label, priority, deadline, refuse_if_late, is_patient, wait_for_room }
    }

    #[inline(always)]
    pub(crate) fn try_enter(&self, gate: &Gate) -> Option<Slot> {
        gate.try_enter(self.priority, self.label.as_deref())
    }

    #[inline(always)]
    pub(crate) fn execute<F, J, T>(
        &self,
        gate: &Arc<Gate>,
        job: F,
        judge: J,
    ) -> Result<Execution<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        J: Judge<T> + Send + 'static,
        T: Send + 'static,
    {
        if !gate.always_queue() {
            if gate.is_nested() {
                return Ok(Execution::Finished(run_judged(job, judge).0));
            }
            if let Some(slot) = self.try_enter(gate) {
                let mut running = Running::new(gate, slot);
                let (outcome, verdict) = running.inside(|| run_judged(job, judge));
                running.finish(verdict);
                return Ok(Execution::Finished(outcome));
            }
        }
        self.submit(gate, job, judge).map(Execution::Queued)
    }

    pub(crate) fn submit<F, J, T>(
        &self,
        gate: &Arc<Gate>,
        job: F,
        judge: J,
    ) -> Result<Request<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        J: Judge<T> + Send + 'static,
        T: Send + 'static,
    {
        // A child is part of a job that has been let in, and its parent's `wait` may run it at once.
        let family = gate.family();
        let limits = self.wait_limits(family.map_or(WaitLimits::Set, |_| WaitLimits::Neither));
        if let Some(refusal) = self.refusal_at_once(gate, limits, Route::Worker) {
            return Err(gate.reject(job, refusal));
        }
        let sent = gate.clock.now();
        let options = self.options(Options::inherited(family), gate, limits);
        request::submit(gate, job, judge, options, self.admission(), sent)
    }

    #[inline(always)]
    pub(crate) fn call<T>(
        &self,
        gate: &Arc<Gate>,
        job: impl FnOnce() -> T,
        judge: impl Judge<T>,
    ) -> Result<T, Refusal> {
        if gate.is_nested() {
            return Ok(job());
        }
        let slot = match self.try_enter(gate) {
            Some(slot) => slot,
            None => self.wait_for_slot(gate)?,
        };
        let mut running = Running::new(gate, slot);
        let value = running.inside(job);
        running.finish(judge.verdict(&value));
        Ok(value)
    }

    #[inline(never)]
    fn wait_for_slot(&self, gate: &Arc<Gate>) -> Result<Slot, Refusal> {
        permit::granted(self.ask_for_slot(gate, WaitLimits::Set)?.wait()).map(Permit::into_slot)
    }

    /// `usual` are the limits of this way in.
    pub(crate) fn ask_for_slot(
        &self,
        gate: &Arc<Gate>,
        usual: WaitLimits,
    ) -> Result<Request<Result<Permit, Refusal>>, Refusal> {
        let limits = self.wait_limits(usual);
        if let Some(refusal) = self.refusal_at_once(gate, limits, Route::Inline) {
            return Err(gate.refuse(refusal));
        }
        let sent = gate.clock.now();
        request::ask_for_slot(
            gate,
            self.options(None, gate, limits),
            self.admission(),
            limits,
            sent,
        )
    }

    #[inline]
    fn wait_limits(&self, usual: WaitLimits) -> WaitLimits {
        if self.is_patient { WaitLimits::Neither } else { usual }
    }

    /// Why the job's estimated wait is too long, if it is.
    #[inline]
    fn refusal_at_once(
        &self,
        gate: &Arc<Gate>,
        limits: WaitLimits,
        route: Route,
    ) -> Option<Refusal> {
        let deadline = self.deadline.filter(|_| self.refuse_if_late);
        if deadline.is_some_and(|deadline| gate.would_outwait(deadline, self.priority, route)) {
            return Some(Refusal::Expired);
        }
        gate.would_wait_too_long(limits, self.priority, route).then_some(Refusal::WaitTooLong)
    }

    #[inline]
    fn admission(&self) -> Admission {
        self.wait_for_room.map_or(Admission::Now, Admission::Within)
    }

    #[inline]
    fn options(
        &self,
        inherited: Option<Options>,
        gate: &Gate,
        limits: WaitLimits,
    ) -> Option<Options> {
        let due = gate.due(self.deadline, limits);
        if self.label.is_none() && due.is_none() && self.priority == Priority::Normal {
            return inherited;
        }
        Some(Options {
            label: self.label.as_deref().map(Arc::from),
            priority: self.priority,
            due,
            ..inherited.unwrap_or_default()
        })
    }
}

/// A job on the caller's thread. If it unwinds, its slot is freed as a failure.
struct Running<'a> {
    gate: &'a Arc<Gate>,
    slot: Option<Slot>,
}

impl<'a> Running<'a> {
    #[inline]
    fn new(gate: &'a Arc<Gate>, slot: Slot) -> Self {
        gate.note_thread(&slot);
        Self { gate, slot: Some(slot) }
    }

    #[inline]
    fn inside<T>(&mut self, job: impl FnOnce() -> T) -> T {
        let _inside = nesting::enter(self.gate.id());
        job()
    }

    #[inline(always)]
    fn finish(&mut self, verdict: Verdict) {
        if let Some(slot) = self.slot.take() {
            self.gate.release(slot, Ending::Judged(verdict));
        }
    }
}

impl Drop for Running<'_> {
    #[inline]
    fn drop(&mut self) {
        self.finish(Verdict::Failed);
    }
}
