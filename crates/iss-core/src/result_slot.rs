//! The one allocation that holds a job, then its outcome, and whoever waits for it.
//!
//! ```text
//! Waiting(job) --take_job--> Running --finish--> Value | Panicked --poll--> Taken
//!      \--withdraw--> Withdrawing --(the job is dropped)--> Withdrawn
//! ```
//!
//! Only the owner of the job's queue entry moves it along those lines, and an entry leaves the gate
//! once, so the job runs at most once and ends exactly once. Only the request polls. Dropping the
//! request changes nothing here: the outcome is dropped with the allocation.

use std::cell::Cell;
use std::mem;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use crate::sync::{Mutex, MutexGuard, Timeout, thread, thread_local};
use crate::{JobError, Outcome, Refusal, RequestState, panics, spin};

/// Why a job left the queue without starting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Withdrawal {
    Cancelled,
    Expired,
    /// Its caller was about to hang up.
    Doomed,
}

impl From<Withdrawal> for RequestState {
    fn from(why: Withdrawal) -> Self {
        match why {
            Withdrawal::Cancelled => Self::Cancelled,
            Withdrawal::Expired | Withdrawal::Doomed => Self::Expired,
        }
    }
}

/// What a waiting caller is told.
impl From<Withdrawal> for Refusal {
    fn from(why: Withdrawal) -> Self {
        match why {
            // A caller that is still there is cancelled only by a shutdown.
            Withdrawal::Cancelled => Self::ShutDown,
            Withdrawal::Expired => Self::Expired,
            Withdrawal::Doomed => Self::WaitTooLong,
        }
    }
}

pub(crate) struct ResultSlot<F, T>(Mutex<Inner<F, T>>);

// The rare parts are boxed to keep every queued job small.
struct Inner<F, T> {
    stage: Stage<F, T>,
    waiter: Option<Box<Waker>>,
}

enum Stage<F, T> {
    Waiting(F),
    Running,
    Value(T),
    #[expect(clippy::box_collection)]
    Panicked(Box<String>),
    Taken,
    Withdrawing(Withdrawal),
    Withdrawn(Withdrawal),
}

impl<F, T> ResultSlot<F, T> {
    pub(crate) fn new(job: F) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Inner { stage: Stage::Waiting(job), waiter: None })))
    }

    pub(crate) fn take_job(&self) -> F {
        self.take_job_as(Stage::Running)
    }

    #[inline]
    pub(crate) fn finish(&self, outcome: Outcome<T>) {
        match outcome {
            Ok(value) => self.publish(Stage::Value(value)),
            Err(JobError::Panicked(message)) => self.publish(Stage::Panicked(Box::new(message))),
            Err(_) => self.publish(Stage::Withdrawn(Withdrawal::Cancelled)),
        }
    }

    /// The waiter wakes only once the job's closure is gone.
    pub(crate) fn withdraw(&self, why: Withdrawal) {
        let job = self.take_job_as(Stage::Withdrawing(why));
        panics::contain(|| drop(job));
        self.publish(Stage::Withdrawn(why));
    }

    #[inline(always)]
    fn take_job_as(&self, next: Stage<F, T>) -> F {
        match mem::replace(&mut self.0.lock().stage, next) {
            Stage::Waiting(job) => job,
            _ => unreachable!("an entry leaves the gate once"),
        }
    }

    #[inline(always)]
    fn publish(&self, stage: Stage<F, T>) {
        let mut inner = self.0.lock();
        inner.stage = stage;
        let waiter = inner.waiter.take();
        drop(inner);
        if let Some(waiter) = waiter {
            panics::contain(|| waiter.wake());
        }
    }
}

/// The request's side of a result slot, with the job's type erased.
pub(crate) trait Receive<T>: Send + Sync {
    /// `Queued` stands for any job that has not been taken out to run.
    fn state(&self) -> RequestState;

    /// Takes the outcome. If there is none yet, `waker` is woken when there is.
    fn poll(&self, waker: Option<&Waker>) -> Option<Outcome<T>>;
}

impl<F: Send, T: Send> Receive<T> for ResultSlot<F, T> {
    fn state(&self) -> RequestState {
        match self.0.lock().stage {
            Stage::Waiting(_) => RequestState::Queued,
            Stage::Running => RequestState::Running,
            Stage::Value(_) | Stage::Panicked(_) | Stage::Taken => RequestState::Finished,
            Stage::Withdrawing(why) | Stage::Withdrawn(why) => why.into(),
        }
    }

    fn poll(&self, waker: Option<&Waker>) -> Option<Outcome<T>> {
        // Cloning or dropping a waker is user code, so both happen outside the lock.
        let mut waiter = waker.map(|waker| Box::new(waker.clone()));
        let mut inner = self.0.lock();
        let outcome = take_outcome(&mut inner);
        if outcome.is_none() && waiter.is_some() {
            mem::swap(&mut inner.waiter, &mut waiter);
        }
        drop(inner);
        outcome
    }
}

fn take_outcome<F, T>(inner: &mut MutexGuard<'_, Inner<F, T>>) -> Option<Outcome<T>> {
    Some(match inner.stage {
        Stage::Waiting(_) | Stage::Running | Stage::Withdrawing(_) => return None,
        Stage::Withdrawn(Withdrawal::Cancelled) => Err(JobError::Cancelled),
        Stage::Withdrawn(Withdrawal::Expired | Withdrawal::Doomed) => Err(JobError::Expired),
        _ => match mem::replace(&mut inner.stage, Stage::Taken) {
            Stage::Value(value) => Ok(value),
            Stage::Panicked(message) => Err(JobError::Panicked(*message)),
            _ => Err(JobError::Taken),
        },
    })
}

thread_local! {
    static LAST_WAIT_WAS_SHORT: Cell<bool> = const { Cell::new(false) };
}

/// Blocks until the outcome comes, or returns `None` at the time-out.
pub(crate) fn block_on<T>(slot: &dyn Receive<T>, timeout: Timeout) -> Option<Outcome<T>> {
    let began = Instant::now();
    if LAST_WAIT_WAS_SHORT.with(Cell::get)
        && let Some(outcome) = spin::until(began, || slot.poll(None))
    {
        return Some(outcome);
    }
    let mut outcome = slot.poll(Some(&Waker::from(Arc::new(Unpark(thread::current())))));
    while outcome.is_none() {
        match timeout.left() {
            Duration::ZERO => break,
            Duration::MAX => thread::park(),
            left => thread::park_timeout(left),
        }
        outcome = slot.poll(None);
    }
    LAST_WAIT_WAS_SHORT.with(|short| short.set(outcome.is_some() && spin::was_short(began)));
    outcome
}

struct Unpark(thread::Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
