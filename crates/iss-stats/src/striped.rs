//! Feeding one value from many threads. Shared with iss-core; not part of the public interface.
//!
//! Items go straight into the sink until a thread loses a race for it. From then on each thread
//! buffers its items in a stripe, and whoever fills a stripe moves the items of every stripe into
//! the sink, so none lingers behind an idle thread. Once a thread finds that it was alone, items go
//! straight in again. A reader empties the stripes first.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crossbeam_utils::CachePadded;

const STRIPES: usize = 16;
/// In `pending`: several threads were recording lately, even if every stripe is empty now.
const CONTENDED: u32 = 1 << STRIPES;

type Stripe<T> = CachePadded<Mutex<Vec<T>>>;

static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);
thread_local! {
    static HOME_STRIPE: Cell<usize> =
        Cell::new(THREADS_SEEN.fetch_add(1, Ordering::Relaxed) % STRIPES);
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
    #[inline]
    pub fn record(&self, item: S::Item) -> Option<MutexGuard<'_, S>> {
        if self.is_settled()
            && let Ok(mut sink) = self.sink.try_lock()
        {
            sink.push(item);
            return Some(sink);
        }
        self.buffer(item)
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
        let (index, mut stripe) = self.home_stripe();
        let own = 1 << index;
        if stripe.is_empty() {
            self.pending.fetch_or(own, Ordering::AcqRel);
        }
        stripe.push(item);
        if stripe.len() < self.batch {
            return None;
        }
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
    fn home_stripe(&self) -> (usize, MutexGuard<'_, Vec<S::Item>>) {
        let stripes = self.stripes.get_or_init(Box::default);
        let home = HOME_STRIPE.get();
        if let Ok(stripe) = stripes[home].try_lock() {
            return (home, stripe);
        }
        // The next drain takes the items left here before those of the new stripe, or a reader
        // does, in the order of the stripes; either way they are at most one batch out of order.
        let next = (home + 1) % STRIPES;
        HOME_STRIPE.set(next);
        (next, lock(&stripes[next]))
    }

    fn drain(&self, pending: u32, sink: &mut S) {
        let Some(stripes) = self.stripes.get() else { return };
        let mut left = pending & !CONTENDED;
        while left != 0 {
            lock(&stripes[left.trailing_zeros() as usize])
                .drain(..)
                .for_each(|item| sink.push(item));
            left &= left - 1;
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
