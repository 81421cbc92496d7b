//! Feeding one value from many threads. Shared with iss-core; not part of the public interface.
//!
//! Items go straight into the sink until a thread loses a race for it. From then on each thread
//! buffers its items in a stripe, and whoever fills a stripe moves the items of every stripe into
//! the sink, so none lingers behind an idle thread. Once a thread finds that it was alone, items go
//! straight in again. A reader empties the stripes first.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::time::Duration;

use crossbeam_utils::{Backoff, CachePadded};
// Unlocking it is a plain store, which halves the cost of a sample. It is only ever tried.
use spin::mutex::{SpinMutex as Mutex, SpinMutexGuard as MutexGuard};

const STRIPES: usize = 16;
/// In `pending`: several threads were recording lately, even if every stripe is empty now.
const CONTENDED: u32 = 1 << STRIPES;

type Stripe<T> = CachePadded<Mutex<Buffer<T>>>;

static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);
thread_local! {
    static HOME_STRIPE: Cell<Option<usize>> = const { Cell::new(None) };
}

#[derive(Debug)]
struct Buffer<T> {
    items: Vec<T>,
    /// Not reset when another thread takes the items, so that the stripes are emptied about once a
    /// batch however many threads take turns.
    since_flush: usize,
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { items: Vec::new(), since_flush: 0 }
    }
}

/// Where items end up.
pub trait Sink {
    /// What is recorded.
    type Item;
    /// Takes one item.
    fn push(&mut self, item: Self::Item);
}

/// A [`Sink`] behind a lock, with buffers in front of it for when that lock is contended.
#[derive(Debug)]
pub struct Striped<S: Sink> {
    sink: CachePadded<Mutex<S>>,
    /// A bit for each stripe that holds items, set under that stripe's lock, and `CONTENDED`.
    pending: AtomicU32,
    stripes: OnceLock<Box<[Stripe<S::Item>; STRIPES]>>,
    batch: usize,
}

impl<S: Sink> Striped<S> {
    /// Wraps `sink`. A stripe holds at most `batch` items.
    pub fn new(sink: S, batch: usize) -> Self {
        let sink = CachePadded::new(Mutex::new(sink));
        Self { sink, pending: AtomicU32::new(0), stripes: OnceLock::new(), batch }
    }

    /// Records an item. Returns the sink, still locked, if the item has reached it.
    /// If the sink is contended, an item that may not lag waits for it.
    #[inline(always)]
    pub fn record(
        &self,
        item: S::Item,
        may_lag: impl FnOnce(&S::Item) -> bool,
    ) -> Option<MutexGuard<'_, S>> {
        if self.is_settled()
            && let Some(mut sink) = self.sink.try_lock()
        {
            sink.push(item);
            return Some(sink);
        }
        if may_lag(&item) { self.buffer(item) } else { Some(self.record_now(item)) }
    }

    #[inline(never)]
    fn record_now(&self, item: S::Item) -> MutexGuard<'_, S> {
        let mut sink = self.lock();
        sink.push(item);
        sink
    }

    /// Whether everything recorded so far has reached the sink.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.pending.load(Ordering::Acquire) == 0
    }

    /// Locks the sink, with everything recorded so far in it.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, S> {
        let mut sink = lock(&self.sink);
        if !self.is_settled() {
            self.drain(self.pending.swap(0, Ordering::AcqRel), &mut sink);
        }
        sink
    }

    #[inline(never)]
    fn buffer(&self, item: S::Item) -> Option<MutexGuard<'_, S>> {
        let Some(home) = HOME_STRIPE.get() else {
            // A new thread has lost no race yet, and what the stripes hold may be long stale.
            HOME_STRIPE.set(Some(THREADS_SEEN.fetch_add(1, Ordering::Relaxed) % STRIPES));
            return Some(self.record_now(item));
        };
        let (index, mut stripe) = self.home_stripe(home);
        let own = 1 << index;
        if stripe.items.is_empty() {
            self.pending.fetch_or(own, Ordering::AcqRel);
        }
        stripe.items.push(item);
        stripe.since_flush += 1;
        if stripe.since_flush < self.batch {
            return None;
        }
        stripe.since_flush = 0;
        drop(stripe);

        let mut sink = lock(&self.sink);
        let alone = self.pending.load(Ordering::Acquire) & !CONTENDED == own;
        let pending = self.pending.swap(if alone { 0 } else { CONTENDED }, Ordering::AcqRel);
        // Other threads' items first: they may be far older than this thread's.
        self.drain(pending & !own, &mut sink);
        self.drain(pending & own, &mut sink);
        Some(sink)
    }

    /// Locks this thread's stripe, moving to the next one if another thread is in it.
    fn home_stripe(&self, home: usize) -> (usize, MutexGuard<'_, Buffer<S::Item>>) {
        let stripes = self.stripes.get_or_init(Box::default);
        if let Some(stripe) = stripes[home].try_lock() {
            return (home, stripe);
        }
        let next = (home + 1) % STRIPES;
        HOME_STRIPE.set(Some(next));
        (next, lock(&stripes[next]))
    }

    fn drain(&self, pending: u32, sink: &mut S) {
        let Some(stripes) = self.stripes.get() else { return };
        let mut left = pending & !CONTENDED;
        while left != 0 {
            lock(&stripes[left.trailing_zeros() as usize])
                .items
                .drain(..)
                .for_each(|item| sink.push(item));
            left &= left - 1;
        }
    }
}

#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.try_lock().unwrap_or_else(|| wait_for(mutex))
}

#[cold]
fn wait_for<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    let backoff = Backoff::new();
    loop {
        if backoff.is_completed() {
            // The holder has lost its core, or is copying a large window.
            std::thread::sleep(Duration::from_micros(20));
        } else {
            backoff.snooze();
        }
        if let Some(guard) = mutex.try_lock() {
            return guard;
        }
    }
}
