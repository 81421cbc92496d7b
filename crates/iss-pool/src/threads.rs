//! The threads of a working group: woken, started and retired.
//!
//! The queue hands over one `Worker` at a time (one more when its maximum is raised), and never
//! wants more at work than the maximum.
//! A worker goes to the thread that went idle last, so that under a trickle the others stay idle
//! and retire. With none idle it gets a new thread; at the maximum, one is on its way back.
//!
//! No worker is stranded: a thread goes idle or retires only under the lock, after it has found
//! `pending` empty, and `start` reads the same counts under the same lock.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::io;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use iss_core::executor::{Alarm, Start, Worker};
use iss_core::{Executor, Refusal};

use crate::GroupError;
use crate::setup::Setup;
use crate::sync::thread::{self, Thread, ThreadId};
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
    /// A stack that a thread can leave from the middle. The last to go idle has the highest number.
    idle: BTreeMap<u64, Thread>,
    last_rest: u64,
    pending: VecDeque<Worker>,
    /// Threads that are starting, at work or idle.
    threads: usize,
    /// Of those, the ones started for the minimum that have yet to look for a worker.
    starting: usize,
    /// Threads, and the retired ones that have yet to end.
    alive: usize,
    /// Those of them that have begun to run.
    members: HashSet<ThreadId>,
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
        state.idle.values().for_each(Thread::unpark);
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
            let mut state = threads.lock();
            state.members.insert(thread::current().id());
            // Here too, since its job may be over before the thread that started it carries on.
            state.note_peak(count);
            drop(state);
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
        let mut state = self.lock();
        state.members.remove(&thread::current().id());
        self.note_exit(state);
    }

    /// Waits for a worker. `None` retires the thread.
    fn next_worker<'a>(&'a self, mut state: MutexGuard<'a, State>) -> Option<Worker> {
        let mut idle_since = None;
        let mut place = None;
        loop {
            // A thread on the stack has not been chosen, and leaves the worker to the one that was.
            place = place.filter(|place| state.idle.contains_key(place));
            if place.is_none()
                && let Some(worker) = state.pending.pop_front()
            {
                return Some(worker);
            }
            let patience = state.patience().map(|limit| {
                let now = Instant::now();
                limit.saturating_sub(now - *idle_since.get_or_insert(now))
            });
            if patience == Some(Duration::ZERO) {
                place.and_then(|place| state.idle.remove(&place));
                state.threads -= 1;
                return None;
            }
            place = place.or_else(|| Some(state.go_idle()));
            drop(state);
            patience.map_or_else(thread::park, thread::park_timeout);
            state = self.lock();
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
    /// Puts the calling thread on top of the stack, and returns its place.
    fn go_idle(&mut self) -> u64 {
        self.last_rest += 1;
        self.idle.insert(self.last_rest, thread::current());
        self.last_rest
    }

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
        let idle = state.idle.pop_last().map(|(_, thread)| thread);
        let has_spare_starting = state.starting > state.pending.len();
        if idle.is_none() && state.threads < state.size.max && !has_spare_starting {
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
        state.idle.values().for_each(Thread::unpark);
        // A hook, a drop or a waker on one of these threads would be waiting for itself.
        if !timeout.is_zero() && !state.members.contains(&thread::current().id()) {
            let waited = self.0.exited.wait_timeout_while(state, timeout, |state| state.alive > 0);
            drop(waited.unwrap_or_else(PoisonError::into_inner));
        }
    }
}
