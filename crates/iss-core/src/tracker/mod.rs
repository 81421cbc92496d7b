//! Requests by the caller's key, for "202 Accepted, poll later".

mod tracked;

use std::borrow::Borrow;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

pub use tracked::Tracked;

use crate::{Clock, Execution, JobError, Outcome};

/// Remembers requests by a key of the caller's, so that a later caller can ask after them.
///
/// A pending request is kept until it ends. Its outcome is then kept for a while, up to a number of
/// outcomes, the oldest going first. Clones share the tracker.
///
/// ```
/// use std::time::Duration;
/// use iss_core::{Config, Iss, Tracker};
///
/// let iss = Iss::builder(Config::default()).build()?;
/// let reports = Tracker::new(Duration::from_secs(600), 10_000);
/// iss.pause();
///
/// let first = reports.track("march", || iss.execute(|| "the report"))?;
/// let again = reports.track("march", || iss.execute(|| "never sent"))?;
/// assert_eq!((first.position(), again.position(), iss.queued()), (Some(0), Some(0), 1));
///
/// iss.resume();
/// let later = reports.get("march").expect("pending or just finished");
/// assert_eq!(later.wait(), &Ok("the report"));
/// iss.shutdown(Duration::from_secs(5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Tracker<K, T>(Arc<Shared<K, T>>);

struct Shared<K, T> {
    keep_for: Duration,
    most_outcomes: usize,
    clock: Box<dyn Clock>,
    book: Mutex<Book<K, T>>,
}

struct Book<K, T> {
    /// With its number in `ended`, once it has ended.
    by_key: HashMap<K, (Tracked<T>, Option<u64>)>,
    /// In the order of ending, with the time.
    ended: BTreeMap<u64, (K, Duration)>,
    last_ended: u64,
}

struct RealTime(Instant);

impl Clock for RealTime {
    fn now(&self) -> Duration {
        self.0.elapsed()
    }
}

impl<K, T> Tracker<K, T>
where
    K: Eq + Hash + Clone + Send + Sync + 'static,
    T: Send + Sync + 'static,
{
    /// A tracker that keeps each outcome for `keep_for`, and at most `most_outcomes` of them.
    pub fn new(keep_for: Duration, most_outcomes: usize) -> Self {
        Self::with_clock(keep_for, most_outcomes, RealTime(Instant::now()))
    }

    /// As [`new`](Self::new), with outcomes that expire by this clock.
    pub fn with_clock(keep_for: Duration, most_outcomes: usize, clock: impl Clock) -> Self {
        let book =
            Mutex::new(Book { by_key: HashMap::new(), ended: BTreeMap::new(), last_ended: 0 });
        Self(Arc::new(Shared { keep_for, most_outcomes, clock: Box::new(clock), book }))
    }

    /// Joins the pending request with this key. If there is none, calls `send`, which passes a job
    /// to `execute` or `submit` with any options, and tracks that in place of an earlier outcome.
    ///
    /// # Errors
    /// The error of `send`. An earlier outcome is kept, and whoever joined meanwhile finds the
    /// request cancelled.
    pub fn track<S: Into<Execution<T>>, E>(
        &self,
        key: K,
        send: impl FnOnce() -> Result<S, E>,
    ) -> Result<Tracked<T>, E> {
        let tracked = Tracked::new();
        let own_key = key.clone();
        let mut book = self.0.lock();
        if let Some((pending, None)) = book.by_key.get(&key) {
            return Ok(pending.clone());
        }
        let earlier = book.by_key.remove_entry(&key).and_then(|(old_key, (tracked, number))| {
            let number = number?;
            Some(Earlier { key: old_key, tracked, number, end: book.ended.remove(&number)? })
        });
        book.by_key.insert(own_key, (tracked.clone(), None));
        drop(book);

        let watch = Watch { key, tracked: tracked.clone(), shared: Arc::downgrade(&self.0) };
        let mut unsent = Unsent(Some((&*self.0, &watch, earlier)));
        let execution = send()?.into();
        drop(unsent.0.take());
        drop(unsent);
        match execution {
            Execution::Finished(outcome) => watch.end(outcome),
            Execution::Queued(request) => {
                tracked.follow(request);
                Arc::new(watch).wake();
            }
        }
        Ok(tracked)
    }

    /// The request with this key, if it is pending or its outcome is still kept.
    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<Tracked<T>>
    where
        K: Borrow<Q>,
    {
        self.0.prune(self.0.lock());
        self.0.lock().by_key.get(key).map(|(tracked, _)| tracked.clone())
    }
}

impl<K: Eq + Hash, T> Shared<K, T> {
    fn lock(&self) -> MutexGuard<'_, Book<K, T>> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn prune(&self, mut book: MutexGuard<'_, Book<K, T>>) {
        let now = self.clock.now();
        let mut forgotten = Vec::new();
        while let Some((_, (_, at))) = book.ended.first_key_value()
            && (book.ended.len() > self.most_outcomes || now.saturating_sub(*at) >= self.keep_for)
            && let Some((_, (key, _))) = book.ended.pop_first()
        {
            forgotten.push((book.by_key.remove_entry(&key), key));
        }
        // Keys and outcomes are dropped after the lock.
        drop(book);
    }
}

/// Brings a request's outcome into the book. It is that request's waker.
struct Watch<K, T> {
    key: K,
    tracked: Tracked<T>,
    shared: Weak<Shared<K, T>>,
}

impl<K: Eq + Hash + Clone, T> Watch<K, T> {
    fn end(&self, outcome: Outcome<T>) {
        let Some(shared) = self.shared.upgrade() else {
            self.tracked.end(outcome);
            return;
        };
        let key = self.key.clone();
        let mut book = shared.lock();
        self.tracked.end(outcome);
        book.last_ended += 1;
        let number = book.last_ended;
        book.ended.insert(number, (key, shared.clock.now()));
        if let Some((_, end)) = book.by_key.get_mut(&self.key) {
            *end = Some(number);
        }
        shared.prune(book);
    }
}

impl<K: Eq + Hash + Clone + Send + Sync + 'static, T: Send + Sync + 'static> Wake for Watch<K, T> {
    fn wake(self: Arc<Self>) {
        let waker = Waker::from(Arc::clone(&self));
        if let Some(outcome) = self.tracked.request().and_then(|request| request.poll_with(&waker))
        {
            self.end(outcome);
        }
    }
}

/// The outcome that a key had before it was sent again.
struct Earlier<K, T> {
    key: K,
    tracked: Tracked<T>,
    number: u64,
    end: (K, Duration),
}

type Attempt<'a, K, T> = (&'a Shared<K, T>, &'a Watch<K, T>, Option<Earlier<K, T>>);

/// Puts the book back as it was, if `send` fails or panics.
struct Unsent<'a, K: Eq + Hash, T>(Option<Attempt<'a, K, T>>);

impl<K: Eq + Hash, T> Drop for Unsent<'_, K, T> {
    fn drop(&mut self) {
        let Some((shared, watch, earlier)) = self.0.take() else { return };
        let mut book = shared.lock();
        let _unsent = book.by_key.remove_entry(&watch.key);
        if let Some(Earlier { key, tracked, number, end }) = earlier {
            book.by_key.insert(key, (tracked, Some(number)));
            book.ended.insert(number, end);
        }
        watch.tracked.end(Err(JobError::Cancelled));
        shared.prune(book);
    }
}

impl<K, T> Clone for Tracker<K, T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<K, T> fmt::Debug for Tracker<K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tracker")
            .field("keep_for", &self.0.keep_for)
            .field("most_outcomes", &self.0.most_outcomes)
            .finish_non_exhaustive()
    }
}
