//! For authors of executors: how a queue asks for a thread, and the parts that iss-pool is built
//! from. Programs that only send jobs need nothing here but [`Executor`].

mod held;
mod inlet;
mod job_queue;
mod probe;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use held::Held;
pub use inlet::Inlet;
pub use job_queue::{JobQueue, Load};
pub use probe::Probe;

use crate::Refusal;
use crate::gate::{Gate, Shift};
use crate::sync::thread;
pub use crate::timer::Alarm;

/// Runs user code as the queue runs a job.
///
/// # Errors
/// The message of its panic, if it panics.
pub fn catch_panic<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    crate::panics::catch(code)
}

/// Gives the queue's jobs a thread.
///
/// An executor never sees a job. It is handed a [`Worker`] to run, which takes jobs from the queue
/// for as long as there are any. The next is asked for only once it has started.
///
/// ```
/// use iss_core::executor::{Executor, Start, Worker};
/// use iss_core::{Config, Iss, Refusal};
///
/// struct BigStacks;
///
/// impl Executor for BigStacks {
///     fn start(&self, worker: Worker) -> Result<Start, Refusal> {
///         let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(|| worker.run());
///         thread.map(|_| Start::Now).map_err(|_| Refusal::NoThread)
///     }
/// }
///
/// let iss = Iss::builder(Config::default()).executor(BigStacks).build()?;
/// assert_eq!(iss.submit(|| 6 * 7)?.wait()?, 42);
/// iss.shutdown(std::time::Duration::from_secs(5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Executor: Send + Sync + 'static {
    /// Runs `worker` on another thread. Neither run it nor drop it under a lock.
    ///
    /// # Errors
    /// [`Refusal::ShutDown`] if this executor will never run a worker again: jobs that no worker is
    /// left to take are then cancelled. After any other refusal, or if the worker is dropped
    /// without being run, the jobs stay queued and the call is tried again.
    fn start(&self, worker: Worker) -> Result<Start, Refusal>;

    /// The queue will send no new jobs, so keep no thread idle for it, and wait up to `timeout` for
    /// idle ones to exit. Workers for the jobs that it has accepted may still follow.
    fn close(&self, timeout: Duration) {
        let _ = timeout;
    }

    /// Whether this executor's threads run pieces of each other's jobs, as a work-stealing pool's
    /// do. It is asked once. If so, all code for which
    /// [`owns_current_thread`](Self::owns_current_thread) holds counts as inside a job.
    fn shares_threads(&self) -> bool {
        false
    }

    /// Whether the calling thread is one of this executor's.
    fn owns_current_thread(&self) -> bool {
        false
    }
}

/// When a worker will get its thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// A thread is being started or woken for it.
    Now,
    /// It waits behind other work. Meanwhile its jobs stay queued and take no slot.
    Later,
}

/// A turn at a queue's jobs, for an [`Executor`] to run.
#[must_use = "the queue's jobs wait until a worker is run"]
pub struct Worker {
    /// `None` once it has run.
    gate: Option<Arc<Gate>>,
    summons: u64,
    most_workers: usize,
}

impl Worker {
    pub(crate) fn new(gate: Arc<Gate>, summons: u64, most_workers: usize) -> Self {
        Self { gate: Some(gate), summons, most_workers }
    }

    /// Runs jobs until the queue has none for it. It never panics.
    pub fn run(self) {
        self.work(Shift::WhileThereIsWork);
    }

    /// Runs at most one job, for a thread that has other work suspended beneath this call.
    pub fn run_one(self) {
        self.work(Shift::OneJob);
    }

    /// The most jobs that the queue runs on workers at once. An executor with that many threads
    /// needs no more: one of them is about to come free.
    pub fn most_workers(&self) -> usize {
        self.most_workers
    }

    fn work(mut self, shift: Shift) {
        if let Some(gate) = self.gate.take() {
            gate.work(self.summons, shift);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some(gate) = self.gate.take() {
            gate.worker_dropped(self.summons);
        }
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Worker").field(&self.gate.as_ref().map(|gate| &gate.name)).finish()
    }
}

/// The default executor: a new thread for each worker, and none kept idle.
pub(crate) struct PlainThreads {
    pub(crate) name: String,
}

impl Executor for PlainThreads {
    fn start(&self, worker: Worker) -> Result<Start, Refusal> {
        let thread = thread::Builder::new().name(self.name.clone()).spawn(|| worker.run());
        thread.map(|_| Start::Now).map_err(|_| Refusal::NoThread)
    }
}
