//! A store: where jobs are kept, and what can be asked of any job in it.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::bell::Bells;
use crate::channel::{Channel, Lease};
use crate::sqlite::Sqlite;
use crate::{Error, Job, JobId, JobState, Queue};

const PAGE: usize = 100;
const LONGEST_POLL: Duration = Duration::from_millis(100);

/// A SQLite file or a Redis server that keeps jobs. Clones share their connections.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// use iss_jobs::{JobState, Store};
///
/// let store = Store::open(folder.path().join("jobs.db"))?;
/// let id = store.queue("greetings")?.submit(&"hello")?;
/// store.cancel(id)?;
/// assert_eq!(store.job(id)?.state, JobState::Cancelled);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Store {
    channel: Arc<dyn Channel>,
    pub(crate) bells: Arc<Bells>,
}

impl Store {
    /// Opens the SQLite file at a path, creating it if need be, or with the `redis` feature
    /// connects to a URL such as `redis://:PASSWORD@HOST:6379/0`.
    ///
    /// A Redis server that may lose writes is refused with [`Error::NotDurable`], unless the URL
    /// ends in `?accept_data_loss=true`.
    pub fn open(location: impl AsRef<OsStr>) -> Result<Self, Error> {
        let location = location.as_ref();
        let text = location.to_string_lossy();
        if is_url(&text) {
            return connect(&text);
        }
        Sqlite::open(Path::new(location)).map(Self::with_channel)
    }

    /// Like [`open`](Self::open), but a file that does not exist is an error.
    pub fn open_existing(location: impl AsRef<OsStr>) -> Result<Self, Error> {
        let path = Path::new(&location);
        if !is_url(&path.to_string_lossy()) && matches!(path.try_exists(), Ok(false)) {
            return Err(Error::unavailable("it does not exist").opening(path.display()));
        }
        Self::open(location)
    }

    /// A store on a back end of your own.
    pub fn with_channel(channel: impl Channel) -> Self {
        Self { channel: Arc::new(channel), bells: Arc::default() }
    }

    /// The back end, for wrapping or testing it.
    pub fn channel(&self) -> &dyn Channel {
        &*self.channel
    }

    /// The queue of this name, whose payloads are `T`. A name is 1 to 200 bytes of printable text.
    pub fn queue<T>(&self, name: &str) -> Result<Queue<T>, Error> {
        if name.trim().is_empty() || name.len() > 200 || name.contains(char::is_control) {
            let problem =
                format!("the queue name {name:?} is not 1 to 200 bytes of printable text");
            return Err(Error::Invalid(problem));
        }
        Ok(Queue::new(self.clone(), name))
    }

    /// One job as it is now.
    pub fn job(&self, id: JobId) -> Result<Job, Error> {
        self.channel.jobs(id, 1)?.pop().filter(|job| job.id == id).ok_or(Error::NoSuchJob(id))
    }

    /// Every job of every queue, oldest first, read a page at a time. It ends after an error.
    pub fn jobs(&self) -> impl Iterator<Item = Result<Job, Error>> + '_ {
        let mut from = Some(0);
        let pages = std::iter::from_fn(move || match self.channel.jobs(from.take()?, PAGE) {
            Ok(page) => {
                from = Some(page.last()?.id + 1);
                Some(page.into_iter().map(Ok).collect())
            }
            Err(error) => Some(vec![Err(error)]),
        });
        pages.flatten()
    }

    /// The job's place in its queue, 0 being next; `None` unless it is in line.
    pub fn position(&self, id: JobId) -> Result<Option<usize>, Error> {
        self.channel.position(id)
    }

    /// What an attempt (counted from 1) has logged so far.
    pub fn log(&self, id: JobId, attempt: u32) -> Result<Vec<u8>, Error> {
        self.channel.log(Lease { job: id, attempt }, 0)
    }

    /// Blocks until the job has ended, through any time that the store is unavailable.
    pub fn wait(&self, id: JobId) -> Result<Job, Error> {
        Ok(self.wait_timeout(id, Duration::MAX)?.expect("no wait lasts that long"))
    }

    /// Like [`wait`](Self::wait) for several jobs, returned in the order given. It watches them
    /// together, so one that ends early may be pruned while the others run.
    pub fn wait_all(&self, ids: &[JobId]) -> Result<Vec<Job>, Error> {
        let mut ended: Vec<_> = ids.iter().map(|_| None).collect();
        let mut poll = Poll::default();
        while ended.iter().any(Option::is_none) {
            poll.ask(|| {
                for (&id, job) in ids.iter().zip(&mut ended).filter(|(_, job)| job.is_none()) {
                    *job = Some(self.job(id)?).filter(|job| job.state.is_final());
                }
                Ok(())
            })?;
        }
        Ok(ended.into_iter().flatten().collect())
    }

    /// Like [`wait`](Self::wait), but gives `None` if the job has not ended within `timeout`.
    pub fn wait_timeout(&self, id: JobId, timeout: Duration) -> Result<Option<Job>, Error> {
        let (began, mut poll) = (Instant::now(), Poll::default());
        loop {
            let ended = poll.ask(|| self.job(id))?.filter(|job| job.state.is_final());
            if ended.is_some() || began.elapsed() >= timeout {
                return Ok(ended);
            }
        }
    }

    /// Like [`wait`](Self::wait), but meanwhile hands `output` each piece of the log, with the number
    /// of its attempt: from the start of the latest attempt, and on through any later ones.
    pub fn follow<E: From<Error>>(
        &self,
        id: JobId,
        mut output: impl FnMut(u32, &[u8]) -> Result<(), E>,
    ) -> Result<Job, E> {
        let (mut attempt, mut offset) = (self.job(id)?.attempts.max(1), 0);
        let mut poll = Poll::default();
        loop {
            // An attempt's log is whole before its end is recorded, so the state is read first.
            let read =
                || Ok((self.job(id)?, self.channel.log(Lease { job: id, attempt }, offset)?));
            let Some((job, piece)) = poll.ask(read)? else { continue };
            offset += piece.len();
            if !piece.is_empty() {
                output(attempt, &piece)?;
            }
            if attempt < job.attempts {
                (attempt, offset) = (attempt + 1, 0);
            } else if job.state.is_final() {
                return Ok(job);
            }
        }
    }

    /// Cancels a waiting job at once. A running job is told to stop, and is cancelled when it has;
    /// it may still succeed first. Cancelling twice is no error.
    pub fn cancel(&self, id: JobId) -> Result<(), Error> {
        match self.channel.cancel(id)?.ok_or(Error::NoSuchJob(id))? {
            state @ (JobState::Succeeded | JobState::Failed) => {
                Err(Error::NotCancellable(id, state))
            }
            _ => Ok(()),
        }
    }

    /// Queues a failed or cancelled job again, with all its retries. Its attempts go on counting.
    pub fn retry(&self, id: JobId) -> Result<(), Error> {
        match self.channel.retry(id)?.ok_or(Error::NoSuchJob(id))? {
            JobState::Failed | JobState::Cancelled => Ok(()),
            state => Err(Error::NotRetryable(id, state)),
        }
    }
}

/// Paces questions that are asked again and again.
#[derive(Default)]
struct Poll {
    pause: Duration,
    store_is_down: bool,
}

impl Poll {
    /// Waits a little longer than last time, then asks. `None` while the store is unavailable.
    fn ask<T>(&mut self, question: impl FnOnce() -> Result<T, Error>) -> Result<Option<T>, Error> {
        std::thread::sleep(self.pause);
        self.pause = (self.pause * 2).clamp(Duration::from_millis(1), LONGEST_POLL);
        let answer = question();
        let was_down = std::mem::replace(&mut self.store_is_down, answer.is_err());
        match answer {
            Err(error @ Error::Unavailable(_)) => {
                if !was_down {
                    log::warn!("{error}; still waiting");
                }
                Ok(None)
            }
            answer => answer.map(Some),
        }
    }
}

#[cfg(feature = "redis")]
fn connect(url: &str) -> Result<Store, Error> {
    crate::redis::Redis::open(url).map(Store::with_channel)
}

#[cfg(not(feature = "redis"))]
fn connect(_: &str) -> Result<Store, Error> {
    Err(Error::Invalid("a store's URL needs the `redis` feature of iss-jobs".to_owned()))
}

/// Whether it was meant as a URL, however mistyped. No file is to be named after a password.
fn is_url(location: &str) -> bool {
    let text = location.trim_start_matches([' ', '\t', '"', '\'']).to_ascii_lowercase();
    let schemes = ["redis", "rediss", "redis+unix", "valkey", "valkeys", "valkey+unix", "unix"];
    let mut rests = schemes.iter().filter_map(|scheme| text.strip_prefix(scheme));
    text.contains("://") || rests.any(|rest| rest.starts_with(':') || rest.starts_with("//"))
}
