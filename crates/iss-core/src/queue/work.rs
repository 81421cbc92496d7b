//! The three things that wait in a queue.

use std::any::Any;
use std::sync::Arc;

use super::Work;
use crate::result_slot::{ResultSlot, Withdrawal};
use crate::verdict::run_judged;
use crate::{JobError, Judge, Permit, Refusal, Verdict, panics};

/// A job whose outcome goes to a request.
pub(crate) struct Submitted<F, J, T> {
    pub(crate) slot: Arc<ResultSlot<(F, J), T>>,
    pub(crate) sent: u64,
}

impl<F, J, T> Work for Submitted<F, J, T>
where
    F: FnOnce() -> T + Send + 'static,
    J: Judge<T> + Send + 'static,
    T: Send + 'static,
{
    fn sent(&self) -> u64 {
        self.sent
    }

    fn run(&mut self, name: &str, free_slot: &mut dyn FnMut(Verdict)) {
        let (job, judge) = self.slot.take_job();
        let (outcome, verdict) = run_judged(job, judge);
        if Arc::strong_count(&self.slot) > 1 {
            free_slot(verdict);
            self.slot.finish(outcome);
        } else {
            // The request is gone. Dropping the outcome is this job's work, not the next one's.
            panics::contain(|| match outcome {
                Err(JobError::Panicked(message)) => log_panic(name, &message),
                unwanted => drop(unwanted),
            });
            free_slot(verdict);
        }
    }

    fn withdraw(&mut self, why: Withdrawal) {
        self.slot.withdraw(why);
    }

    fn hand_back(&mut self, place: &mut dyn Any) {
        if let Some(place) = place.downcast_mut::<Option<F>>() {
            *place = Some(self.slot.take_job().0);
        }
    }
}

/// A job that no one waits for.
pub(crate) struct Detached<F>(pub(crate) Option<F>);

impl<F: FnOnce() + Send + 'static> Work for Detached<F> {
    fn run(&mut self, name: &str, free_slot: &mut dyn FnMut(Verdict)) {
        match self.0.take().map(panics::catch) {
            Some(Err(message)) => {
                panics::contain(|| log_panic(name, &message));
                free_slot(Verdict::Failed);
            }
            _ => free_slot(Verdict::Success),
        }
    }

    fn hand_back(&mut self, place: &mut dyn Any) {
        if let Some(place) = place.downcast_mut::<Option<F>>() {
            *place = self.0.take();
        }
    }
}

/// A `call` or an `acquire`. Its outcome is a permit, so if the caller has gone by the time the
/// slot comes, dropping the outcome passes the slot on.
pub(crate) struct Caller {
    pub(crate) slot: Arc<ResultSlot<(), Result<Permit, Refusal>>>,
    pub(crate) sent: u64,
}

impl Work for Caller {
    fn sent(&self) -> u64 {
        self.sent
    }

    fn grant(&mut self, permit: Permit) {
        self.slot.finish(Ok(Ok(permit)));
    }

    fn withdraw(&mut self, why: Withdrawal) {
        self.slot.finish(Ok(Err(why.into())));
    }
}

fn log_panic(name: &str, message: &str) {
    log::error!("{name}: a job panicked: {message:?}");
}
