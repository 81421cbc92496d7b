//! Running an instance's jobs on a rayon pool.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use iss_core::executor::{Start, Worker};
use iss_core::{Executor, Refusal};
use rayon::ThreadPool;

/// Runs one instance's queued jobs on a rayon pool, where `par_iter` inside them uses that pool.
///
/// It owns the pool, so all that runs there is part of one of the instance's jobs: a piece of a
/// `par_iter` counts as nested whichever thread steals it, and takes no slot of its own. While
/// there are as many jobs as threads, the rest stay queued. The pool's threads exit after a
/// shutdown that drains in time, or else once the instance and its requests have been dropped.
///
/// Send jobs with `submit`, or set `always_queue`. A job that `execute` or `call` runs on its
/// caller's thread is outside the pool, and so are its pieces.
///
/// A rayon thread that waits for a piece of one job may run another job meanwhile. The first then
/// resumes only after the second, and its time includes the wait. So hold no lock across a
/// `par_iter` or `join`, and do not wait for a request that another job or thread sent: either can
/// deadlock, even with slots free.
///
/// ```
/// use iss_core::{Config, Iss};
/// use iss_pool::RayonExecutor;
/// use rayon::prelude::*;
///
/// let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
/// let iss = Iss::builder(Config::fixed(2)).executor(RayonExecutor::new(pool)).build()?;
/// let sum = iss.submit(|| (1..=100_u32).into_par_iter().sum::<u32>())?;
/// assert_eq!(sum.wait()?, 5050);
/// iss.shutdown(std::time::Duration::from_secs(5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct RayonExecutor {
    /// `None` after a shutdown.
    pool: RwLock<Option<ThreadPool>>,
    /// Workers that have been handed to the pool and have not returned.
    workers: Arc<AtomicUsize>,
}

impl RayonExecutor {
    /// Takes over a pool that runs nothing else.
    pub fn new(pool: ThreadPool) -> Self {
        Self { pool: RwLock::new(Some(pool)), workers: Arc::default() }
    }

    fn pool(&self) -> RwLockReadGuard<'_, Option<ThreadPool>> {
        self.pool.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Executor for RayonExecutor {
    fn start(&self, worker: Worker) -> Result<Start, Refusal> {
        let pool = self.pool();
        let pool = pool.as_ref().ok_or(Refusal::ShutDown)?;
        let (threads, workers) = (pool.current_num_threads(), Arc::clone(&self.workers));
        // With a thread for every job that the queue allows, a taken one is about to come free.
        let is_short = worker.most_workers() > threads;
        let are_all_taken = workers.fetch_add(1, Ordering::Relaxed) >= threads;
        pool.spawn(move || {
            // A thread that waits for a piece of its own job may steal this, and must get back.
            worker.run_one();
            workers.fetch_sub(1, Ordering::Relaxed);
        });
        Ok(if is_short && are_all_taken { Start::Later } else { Start::Now })
    }

    fn close(&self, timeout: Duration) {
        // A pool cannot be started again, and only a queue that has drained has time left to wait.
        if !timeout.is_zero() {
            let pool = self.pool.write().unwrap_or_else(PoisonError::into_inner).take();
            drop(pool);
        }
    }

    fn shares_threads(&self) -> bool {
        true
    }

    fn owns_current_thread(&self) -> bool {
        // Callers from outside any pool need not touch the lock.
        rayon::current_thread_index().is_some()
            && self.pool().as_ref().is_some_and(|pool| pool.current_thread_index().is_some())
    }
}
