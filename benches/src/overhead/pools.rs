//! ISS's working group and its peers behind one interface, each used as its docs recommend.

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use iss_manager::{Config, Iss, Manager, Request, WorkingGroup};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

const MIN_THREADS: usize = 4;
pub(super) const MAX_THREADS: usize = 64;
/// The threshold of an instance with a backlog, and its peer's permits.
const SLOTS: usize = 4;

pub(super) trait Job: FnOnce() -> usize + Send + 'static {}
impl<F: FnOnce() -> usize + Send + 'static> Job for F {}

pub(super) trait Pool: Sized + Sync + 'static {
    const NAME: &str;
    /// Where one producer keeps track of the jobs that it has submitted.
    type Pending: Default;

    fn new() -> Result<Self>;

    fn submit(&self, pending: &mut Self::Pending, job: impl Job) -> Result<()>;

    fn wait_for_all(&self, pending: &mut Self::Pending) -> Result<()>;

    /// Runs a job with no result.
    fn spawn(&self, job: impl FnOnce() + Send + 'static) -> Result<()>;
}

fn take_each<H, E>(handles: &mut Vec<H>, wait: impl Fn(H) -> Result<usize, E>) -> Result<(), E> {
    handles.drain(..).try_for_each(|handle| wait(handle).map(black_box).map(drop))
}

/// A working group and an instance take jobs by methods of the same names.
macro_rules! ours {
    ($pool:ty, $name:literal, $new:expr, $spawn:ident) => {
        impl Pool for $pool {
            const NAME: &str = $name;
            type Pending = Vec<Request<usize>>;

            fn new() -> Result<Self> {
                Ok($new?)
            }

            fn submit(&self, pending: &mut Self::Pending, job: impl Job) -> Result<()> {
                pending.push(self.submit(job)?);
                Ok(())
            }

            fn wait_for_all(&self, pending: &mut Self::Pending) -> Result<()> {
                Ok(take_each(pending, Request::wait)?)
            }

            fn spawn(&self, job: impl FnOnce() + Send + 'static) -> Result<()> {
                Ok(self.$spawn(job).map(drop)?)
            }
        }
    };
}

ours!(
    WorkingGroup,
    "WorkingGroup",
    WorkingGroup::builder("overhead").min_threads(MIN_THREADS).max_threads(MAX_THREADS).build(),
    spawn
);
ours!(Iss, "instance", Manager::new().get_with("overhead", Config::fixed(SLOTS)), submit);

impl Pool for rusty_pool::ThreadPool {
    const NAME: &str = "rusty_pool";
    type Pending = Vec<rusty_pool::JoinHandle<usize>>;

    fn new() -> Result<Self> {
        Ok(Self::new(MIN_THREADS, MAX_THREADS, Duration::from_secs(60)))
    }

    fn submit(&self, pending: &mut Self::Pending, job: impl Job) -> Result<()> {
        pending.push(self.evaluate(job));
        Ok(())
    }

    fn wait_for_all(&self, pending: &mut Self::Pending) -> Result<()> {
        Ok(take_each(pending, rusty_pool::JoinHandle::try_await_complete)?)
    }

    fn spawn(&self, job: impl FnOnce() + Send + 'static) -> Result<()> {
        self.execute(job);
        Ok(())
    }
}

/// The `blocking` crate's one global pool.
pub(super) struct Blocking;

impl Pool for Blocking {
    const NAME: &str = "blocking";
    type Pending = Vec<blocking::Task<usize>>;

    fn new() -> Result<Self> {
        blocking::set_max_blocking_threads(NonZeroUsize::try_from(MAX_THREADS)?);
        Ok(Self)
    }

    fn submit(&self, pending: &mut Self::Pending, job: impl Job) -> Result<()> {
        pending.push(blocking::unblock(job));
        Ok(())
    }

    fn wait_for_all(&self, pending: &mut Self::Pending) -> Result<()> {
        take_each(pending, |task| Ok(futures_lite::future::block_on(task)))
    }

    fn spawn(&self, job: impl FnOnce() + Send + 'static) -> Result<()> {
        blocking::unblock(job).detach();
        Ok(())
    }
}

impl Pool for Runtime {
    const NAME: &str = "tokio spawn_blocking";
    type Pending = Vec<JoinHandle<usize>>;

    fn new() -> Result<Self> {
        Ok(Builder::new_multi_thread().max_blocking_threads(MAX_THREADS).build()?)
    }

    fn submit(&self, pending: &mut Self::Pending, job: impl Job) -> Result<()> {
        pending.push(self.spawn_blocking(job));
        Ok(())
    }

    fn wait_for_all(&self, pending: &mut Self::Pending) -> Result<()> {
        self.block_on(async {
            for handle in pending.drain(..) {
                black_box(handle.await?);
            }
            Ok(())
        })
    }

    fn spawn(&self, job: impl FnOnce() + Send + 'static) -> Result<()> {
        drop(self.spawn_blocking(job));
        Ok(())
    }
}

/// tokio's way to limit blocking jobs without holding up their sender.
pub(super) struct LimitedTokio(Runtime, Arc<Semaphore>);

impl LimitedTokio {
    fn start<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        let semaphore = Arc::clone(&self.1);
        self.0.spawn(async move {
            let _permit = semaphore.acquire().await;
            tokio::task::spawn_blocking(job).await.expect("no job panics")
        })
    }
}

impl Pool for LimitedTokio {
    const NAME: &str = "tokio Semaphore and spawn_blocking";
    type Pending = Vec<JoinHandle<usize>>;

    fn new() -> Result<Self> {
        Ok(Self(Pool::new()?, Arc::new(Semaphore::new(SLOTS))))
    }

    fn submit(&self, pending: &mut Self::Pending, job: impl Job) -> Result<()> {
        pending.push(self.start(job));
        Ok(())
    }

    fn wait_for_all(&self, pending: &mut Self::Pending) -> Result<()> {
        self.0.wait_for_all(pending)
    }

    fn spawn(&self, job: impl FnOnce() + Send + 'static) -> Result<()> {
        drop(self.start(job));
        Ok(())
    }
}
