//! The peers that keep a fixed number of threads.

use std::hint::black_box;
use std::sync::mpsc;

use anyhow::Result;

use super::pools::{Job, Pool};
use crate::threads;

/// A pool of a thread per core that has no handles. Results come back over one channel.
pub(super) struct Fixed<P>(P);

pub(super) trait Spawner: Sized + Sync + 'static {
    const NAME: &str;
    fn with_threads(threads: usize) -> Result<Self>;
    fn run(&self, job: impl FnOnce() + Send + 'static);
}

impl Spawner for threadpool::ThreadPool {
    const NAME: &str = "threadpool";

    fn with_threads(threads: usize) -> Result<Self> {
        Ok(Self::new(threads))
    }

    fn run(&self, job: impl FnOnce() + Send + 'static) {
        self.execute(job);
    }
}

impl Spawner for rayon::ThreadPool {
    const NAME: &str = "rayon";

    fn with_threads(threads: usize) -> Result<Self> {
        Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build()?)
    }

    fn run(&self, job: impl FnOnce() + Send + 'static) {
        self.spawn(job);
    }
}

pub(super) struct Results {
    channel: (mpsc::Sender<usize>, mpsc::Receiver<usize>),
    due: usize,
}

impl Default for Results {
    fn default() -> Self {
        Self { channel: mpsc::channel(), due: 0 }
    }
}

impl<P: Spawner> Pool for Fixed<P> {
    const NAME: &str = P::NAME;
    type Pending = Results;

    fn new() -> Result<Self> {
        P::with_threads(threads::cores()).map(Self)
    }

    fn submit(&self, pending: &mut Results, job: impl Job) -> Result<()> {
        let result = pending.channel.0.clone();
        pending.due += 1;
        self.spawn(move || result.send(job()).expect("the producer waits for every result"))
    }

    fn wait_for_all(&self, pending: &mut Results) -> Result<()> {
        for _ in 0..std::mem::take(&mut pending.due) {
            black_box(pending.channel.1.recv()?);
        }
        Ok(())
    }

    fn spawn(&self, job: impl FnOnce() + Send + 'static) -> Result<()> {
        self.0.run(job);
        Ok(())
    }
}
