//! The threads of a working group: woken, started and retired.
//!
//! The queue hands over one `Worker` at a time, and never wants more at work than the maximum.
//! A worker goes to the thread that went idle last, so that under a trickle the others stay idle
//! and retire. With none idle it gets a new thread; at the maximum, one is on its way back.
//!
//! No worker is stranded: a thread goes idle or retires only under the lock, after it has found
//! `pending` empty, and `start` reads the same counts under the same lock.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use iss_core::executor::{Alarm, Start, Worker};
use iss_core::{Executor, Refusal};

use crate::GroupError;
use crate::setup::Setup;
use crate::sync::thread::{self, Thread};
use crate::sync::{Condvar, Mutex, MutexGuard, lock};

#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub(crate) min: usize,
    pub(crate) max: usize,
    pub(crate) keep_alive: Duration,
}

#[derive(Clone)]
pub(crate) struct Threads(Arc<Shared>);

struct Shared {
    setup: Setup,
    state: Mutex<State>,
    exited: Condvar,
}

#[derive(Default)]
struct State {
    size: Size,
    /// The last to go idle is on top.
    idle: Vec<Thread>,
    pending: VecDeque<Worker>,
    /// Threads that are starting, at work or idle.
    threads: usize,
    /// Of those, the ones started for the minimum that have yet to look for a worker.
    starting: usize,
    /// Threads, and the retired ones that have yet to end.
    alive: usize,
    peak: usize,
    started: u64,
    closed: bool,
    /// Kept until the last thread of a closed group has ended; see `priority`.
    nursery: Option<Alarm>,
}

impl Threads {
    pub(crate) fn start(setup: Setup, size: Size) -> Result<Self, GroupError> {
        setup.priority.try_out(&setup.name)?;
        let group = setup.name.clone();
        let no_thread = |cause| GroupError::NoThread { group: group.clone(), cause };
        let nursery = setup.priority.keep_nursery().map_err(no_thread)?;
        let state = Mutex::new(State { size, nursery, ..State::default() });
        let threads = Self(Arc::new(Shared { setup, state, exited: Condvar::new() }));
        threads
            .grow_to_minimum()
            .inspect_err(|_| threads.close(Duration::ZERO))
            .map_err(no_thread)?;
        Ok(threads)
    }

    pub(crate) fn setup(&self) -> &Setup {
        &self.0.setup
    }

    /// Idle threads wake to see whether they are still wanted. Follow it with `grow_to_minimum`.
    pub(crate) fn resize(&self, size: Size) {
        let mut state = self.lock();
        state.size = size;
        state.idle.iter().for_each(Thread::unpark);
    }

    /// The number of threads now, and the most there have been.
    pub(crate) fn count_and_peak(&self) -> (usize, usize) {
        let state = self.lock();
        (state.threads, state.peak)
    }

    pub(crate) fn grow_to_minimum(&self) -> io::Result<()> {
        loop {
            let state = self.lock();
            if state.closed || state.threads >= state.size.min {
                return Ok(());
            }
            self.spawn(state, None)?;
        }
    }

    fn spawn(&self, mut state: MutexGuard<'_, State>, first: Option<Worker>) -> io::Result<()> {
        state.threads += 1;
        state.alive += 1;
        let starting = usize::from(first.is_none());
        state.starting += starting;
        state.started += 1;
        let (number, count) = (state.started, state.threads);
        drop(state);

        let threads = self.clone();
        let spawned = self.0.setup.spawn(number, move || {
            // Here too, since its job may be over before the thread that started it carries on.
            threads.lock().note_peak(count);
            threads.serve(first);
        });
        let mut state = self.lock();
        if spawned.is_ok() {
            state.note_peak(count);
        } else {
            state.threads -= 1;
            state.starting -= starting;
            // A worker may have been left for the thread that was thought to be coming.
            let stranded = std::mem::take(&mut state.pending);
            self.note_exit(state);
            drop(stranded);
        }
        spawned.map(drop)
    }

    fn serve(&self, first: Option<Worker>) {
        self.0.setup.begin_thread();
        let mut next = first.or_else(|| {
            let mut state = self.lock();
            state.starting -= 1;
            self.next_worker(state)
        });
        while let Some(worker) = next {
            worker.run();
            next = self.next_worker(self.lock());
        }
        self.0.setup.end_thread();
        self.note_exit(self.lock());
    }

    /// Waits for a worker. `None` retires the thread.
    fn next_worker<'a>(&'a self, mut state: MutexGuard<'a, State>) -> Option<Worker> {
        let me = thread::current();
        let idle_since = Instant::now();
        let mut is_on_stack = false;
        loop {
            // A thread on the stack has not been chosen, and leaves the worker to the one that was.
            if !is_on_stack && let Some(worker) = state.pending.pop_front() {
                return Some(worker);
            }
            let patience = state.patience().map(|limit| limit.saturating_sub(idle_since.elapsed()));
            if patience == Some(Duration::ZERO) {
                state.idle.retain(|idle| idle.id() != me.id());
                state.threads -= 1;
                return None;
            }
            if !is_on_stack {
                state.idle.push(me.clone());
            }
            drop(state);
            patience.map_or_else(thread::park, thread::park_timeout);
            state = self.lock();
            is_on_stack = state.idle.iter().rev().any(|idle| idle.id() == me.id());
        }
    }

    fn note_exit(&self, mut state: MutexGuard<'_, State>) {
        state.alive -= 1;
        if state.closed && state.alive == 0 {
            state.nursery = None;
            self.0.exited.notify_all();
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }
}

impl State {
    fn note_peak(&mut self, threads: usize) {
        self.peak = self.peak.max(threads);
    }

    /// How long a thread may stay idle. `None` is for ever.
    fn patience(&self) -> Option<Duration> {
        if self.closed || self.threads > self.size.max.max(self.size.min) {
            return Some(Duration::ZERO);
        }
        let keep_alive = self.size.keep_alive;
        (self.threads > self.size.min && keep_alive != Duration::MAX).then_some(keep_alive)
    }
}

impl Executor for Threads {
    fn start(&self, worker: Worker) -> Result<Start, Refusal> {
        let mut state = self.lock();
        state.size.max = worker.most_workers();
        let idle = state.idle.pop();
        if idle.is_none() && state.threads < state.size.max && state.starting == 0 {
            return self
                .spawn(state, Some(worker))
                .map(|()| Start::Now)
                .map_err(|_| Refusal::NoThread);
        }
        state.pending.push_back(worker);
        drop(state);
        idle.inspect(Thread::unpark);
        Ok(Start::Now)
    }

    fn close(&self, timeout: Duration) {
        let mut state = self.lock();
        state.closed = true;
        if state.alive == 0 {
            state.nursery = None;
        }
        state.idle.iter().for_each(Thread::unpark);
        if !timeout.is_zero() {
            let waited = self.0.exited.wait_timeout_while(state, timeout, |state| state.alive > 0);
            drop(waited.unwrap_or_else(PoisonError::into_inner));
        }
    }
}
