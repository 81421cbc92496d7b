//! Counts what the whole process allocates, on request.
//!
//! Outside [`count`] an allocation pays for one read of a flag that nobody writes, so timings are
//! those of the system's allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

#[global_allocator]
static HEAP: Counting = Counting {
    on: AtomicBool::new(false),
    allocations: AtomicUsize::new(0),
    bytes: AtomicIsize::new(0),
    peak_bytes: AtomicIsize::new(0),
};

/// What happened to the heap during a [`count`].
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// Allocations and reallocations.
    pub allocations: usize,
    /// Bytes allocated, less bytes freed.
    pub bytes: isize,
    /// The most that `bytes` has been.
    pub peak_bytes: isize,
}

/// Runs `body` and counts what every thread allocates meanwhile. Counts must not overlap.
pub fn count<T>(body: impl FnOnce() -> T) -> (T, Usage) {
    HEAP.allocations.store(0, Relaxed);
    HEAP.bytes.store(0, Relaxed);
    HEAP.peak_bytes.store(0, Relaxed);
    HEAP.on.store(true, Relaxed);
    let result = body();
    HEAP.on.store(false, Relaxed);
    let usage = Usage {
        allocations: HEAP.allocations.load(Relaxed),
        bytes: HEAP.bytes.load(Relaxed),
        peak_bytes: HEAP.peak_bytes.load(Relaxed),
    };
    (result, usage)
}

/// Aligned so that no busy neighbour shares the flag's cache line.
#[repr(align(128))]
struct Counting {
    on: AtomicBool,
    allocations: AtomicUsize,
    bytes: AtomicIsize,
    peak_bytes: AtomicIsize,
}

impl Counting {
    #[inline]
    fn note(&self, freed: usize, taken: usize) {
        if self.on.load(Relaxed) {
            self.allocations.fetch_add(usize::from(taken > 0), Relaxed);
            let change = taken as isize - freed as isize;
            self.peak_bytes.fetch_max(self.bytes.fetch_add(change, Relaxed) + change, Relaxed);
        }
    }
}

// SAFETY: every method hands its arguments, unchanged, to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.note(0, layout.size());
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.note(0, layout.size());
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        self.note(layout.size(), new_size);
        // SAFETY: the caller's contract is the same, and `block` came from `System`.
        unsafe { System.realloc(block, layout, new_size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.note(layout.size(), 0);
        // SAFETY: the caller's contract is the same, and `block` came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}
