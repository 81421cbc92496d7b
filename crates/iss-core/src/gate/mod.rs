//! Enforcing the threshold. `README.md` beside this file gives the protocol.

mod admit;
mod aftermath;
mod blocked;
mod ending;
mod estimate;
mod inline;
mod inspect;
mod measure;
mod ready;
mod refuse;
mod settle;
mod silence;
mod slots;
mod spell;
mod state;
mod summon;
mod withdraw;
mod worker;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool as Hint, AtomicU64 as Gauge};

use crossbeam_utils::CachePadded;
use iss_stats::striped::Striped;

pub(crate) use admit::Admission;
pub(crate) use estimate::Route;
pub(crate) use inline::Slot;
use slots::Slots;
use state::State;
pub(crate) use withdraw::Help;
pub(crate) use worker::Shift;

use crate::Settings;
use crate::clock::{TimeSource, nanos};
use crate::events::Listeners;
use crate::executor::Executor;
use crate::ledger::Ledger;
use crate::nesting::{self, Family, GateId};
use crate::sync::{Condvar, Mutex, MutexGuard};

/// Very short jobs that end on several threads at once reach the ledger in batches of this many.
const LEDGER_BATCH: usize = 64;

type Locked<'a> = MutexGuard<'a, State>;

/// `Hint`s and `Gauge`s are outside the protocol: a stale one costs time or accuracy, never a job.
pub(crate) struct Gate {
    slots: CachePadded<Slots>,
    state: CachePadded<Mutex<State>>,
    /// What `state.watchers` wait on.
    changed: Condvar,
    /// Tells a spinning worker that a job is ready.
    job_is_ready: CachePadded<Hint>,
    /// When the fast path last gave out the last slot.
    filled_at: CachePadded<Gauge>,
    /// Jobs that started before this were running when one was refused for load.
    demand_until: CachePadded<Gauge>,
    /// How many running jobs have been asked to stop, plus one once shutdown has begun.
    stops_asked: Gauge,
    /// When to check for silence after a cut.
    silence_due: Gauge,
    /// When to check whether a spell of refusals has ended.
    spell_due: Gauge,
    /// The setting, or `u64::MAX`.
    maximum_wait: Gauge,
    has_learnt_patience: Hint,
    always_queue: Hint,
    moved_by_hand: Hint,
    ledger: Option<Striped<Ledger>>,
    executor: Box<dyn Executor>,
    executor_shares_threads: bool,
    pub(crate) clock: TimeSource,
    pub(crate) listeners: Listeners,
    pub(crate) name: Box<str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) threshold: usize,
    pub(crate) workers: usize,
    pub(crate) capacity: usize,
}

impl Limits {
    fn of(ledger: &Ledger) -> Self {
        Self {
            threshold: ledger.threshold(),
            workers: ledger.settings.maximum_active_workers(),
            capacity: ledger.settings.queue_capacity(),
        }
    }
}

impl Gate {
    pub(crate) fn timed(
        name: &str,
        ledger: Ledger,
        clock: TimeSource,
        executor: Box<dyn Executor>,
    ) -> Arc<Self> {
        let untimed = Self::untimed(name, Limits::of(&ledger), executor);
        untimed.copy_settings(&ledger.settings);
        let ledger = Some(Striped::new(ledger, LEDGER_BATCH));
        let gate = Arc::new(Self { ledger, clock, ..untimed });
        gate.moved_by_hand.store(gate.clock.listen(&gate), Relaxed);
        gate
    }

    pub(crate) fn untimed(name: &str, limits: Limits, executor: Box<dyn Executor>) -> Self {
        let state =
            State { capacity: limits.capacity, worker_cap: limits.workers, ..State::default() };
        Self {
            slots: CachePadded::new(Slots::new(limits.threshold)),
            state: CachePadded::new(Mutex::new(state)),
            changed: Condvar::default(),
            job_is_ready: CachePadded::default(),
            filled_at: CachePadded::default(),
            demand_until: CachePadded::default(),
            stops_asked: Gauge::new(0),
            silence_due: Gauge::new(silence::NEVER),
            spell_due: Gauge::new(u64::MAX),
            maximum_wait: Gauge::new(u64::MAX),
            has_learnt_patience: Hint::new(false),
            always_queue: Hint::new(false),
            moved_by_hand: Hint::new(false),
            ledger: None,
            executor_shares_threads: executor.shares_threads(),
            executor,
            clock: TimeSource::Stopped,
            listeners: Listeners::default(),
            name: name.into(),
        }
    }

    pub(crate) fn set_limits(self: &Arc<Self>, limits: Limits) {
        let mut state = self.lock();
        self.apply(&mut state, limits);
        self.settle(state);
    }

    /// Copies the settings that senders read with no lock.
    fn copy_settings(&self, settings: &Settings) {
        self.always_queue.store(settings.always_queue(), Relaxed);
        self.maximum_wait.store(settings.maximum_wait().map_or(u64::MAX, nanos), Relaxed);
    }

    fn apply(&self, state: &mut State, limits: Limits) {
        if limits.workers > state.worker_cap {
            // The executor may be keeping that worker for a thread under the old cap.
            state.crew.summons = None;
        }
        state.worker_cap = limits.workers;
        state.capacity = limits.capacity;
        self.slots.set_threshold(limits.threshold);
    }

    #[inline]
    fn lock(&self) -> Locked<'_> {
        self.state.lock_politely()
    }

    #[inline]
    pub(crate) fn id(&self) -> GateId {
        std::ptr::from_ref(self).addr()
    }

    /// Whether the calling code is part of one of this gate's jobs.
    #[inline]
    pub(crate) fn is_nested(&self) -> bool {
        nesting::is_inside(self.id()) || self.is_on_shared_thread()
    }

    /// The family of the jobs that the calling code sends, if it is part of a job.
    #[inline]
    pub(crate) fn family(&self) -> Option<Family> {
        if self.is_on_shared_thread() { Some(Family::SHARED) } else { nesting::family(self.id()) }
    }

    #[inline]
    fn is_on_shared_thread(&self) -> bool {
        self.executor_shares_threads && self.executor.owns_current_thread()
    }

    #[inline]
    pub(crate) fn always_queue(&self) -> bool {
        self.always_queue.load(Relaxed)
    }
}

impl std::fmt::Debug for Gate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Gate").field(&self.name).finish()
    }
}
