//! What the peers of the `durable` scenario share: their arguments, their clock and their answer.
//!
//!     PEER VARIANT FILE JOBS CONCURRENCY
//!
//! prints the seconds that it took to submit the jobs, then the seconds to run and record them.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::sync::Notify;
use tokio::task::JoinSet;

static LEFT: AtomicU64 = AtomicU64::new(0);
static SUM: AtomicU64 = AtomicU64::new(0);
static ALL_RAN: Notify = Notify::const_new();

pub struct Run {
    pub variant: String,
    pub file: String,
    pub jobs: u64,
    pub concurrency: u16,
}

/// The whole of a handler's work.
pub fn ran(job: u64) {
    SUM.fetch_add(job, SeqCst);
    if LEFT.fetch_sub(1, SeqCst) == 1 {
        ALL_RAN.notify_one();
    }
}

impl Run {
    pub fn from_args() -> Result<Self> {
        let mut args = std::env::args().skip(1);
        let mut next = || args.next().context("give VARIANT FILE JOBS CONCURRENCY");
        Ok(Self {
            variant: next()?,
            file: next()?,
            jobs: next()?.parse()?,
            concurrency: next()?.parse()?,
        })
    }

    /// Each producer waits for one submission before it makes the next.
    pub async fn submit<F>(&self, submit: impl Fn(u64) -> F + Clone + Send + 'static) -> Result<()>
    where
        F: Future<Output = Result<()>> + Send,
    {
        LEFT.store(self.jobs, SeqCst);
        let (began, mut producers) = (Instant::now(), JoinSet::new());
        for first in 0..self.concurrency {
            let share = (first.into()..self.jobs).step_by(self.concurrency.into());
            let submit = submit.clone();
            producers.spawn(async move {
                for job in share {
                    submit(job).await?;
                }
                anyhow::Ok(())
            });
        }
        producers.join_all().await.into_iter().collect::<Result<()>>()?;
        println!("{}", began.elapsed().as_secs_f64());
        Ok(())
    }

    /// Call as the worker starts. The store is asked only once every handler has run.
    pub async fn drain(&self, all_recorded: impl AsyncFn() -> Result<bool>) -> Result<()> {
        let began = Instant::now();
        let recorded = async {
            ALL_RAN.notified().await;
            while !all_recorded().await? {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            anyhow::Ok(())
        };
        let patience = Duration::from_secs(60) + Duration::from_millis(self.jobs * 200);
        tokio::time::timeout(patience, recorded).await.context("the jobs never all ended")??;
        println!("{}", began.elapsed().as_secs_f64());
        ensure!(SUM.load(SeqCst) == (0..self.jobs).sum::<u64>(), "not every job ran once");
        Ok(())
    }
}
