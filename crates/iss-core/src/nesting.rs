//! Which gates' jobs the current thread is inside.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::sync::thread_local;

/// A gate's address, which is its own for as long as one of its jobs runs.
pub(crate) type GateId = usize;

/// Marks the jobs that one running job has sent: its children.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Family(NonZeroU64);

impl Family {
    /// The one family on an executor whose threads run pieces of each other's jobs.
    pub(crate) const SHARED: Self = Self(NonZeroU64::MAX);
}

#[derive(Clone, Copy)]
struct Frame {
    gate: GateId,
    /// Made when the job first needs it.
    family: Option<Family>,
}

const OUTSIDE: Frame = Frame { gate: 0, family: None };

static FAMILIES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    // The innermost frame stands apart, so that the usual job touches nothing else.
    static INNERMOST: Cell<Frame> = const { Cell::new(OUTSIDE) };
    static OUTER: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
}

/// The thread is inside a job until this is dropped.
pub(crate) struct Inside(Frame);

#[inline]
pub(crate) fn enter(gate: GateId) -> Inside {
    let outer = INNERMOST.with(|frame| frame.replace(Frame { gate, family: None }));
    if outer.gate != OUTSIDE.gate {
        with_outer(|frames| frames.push(outer));
    }
    Inside(outer)
}

impl Inside {
    /// Begins another job in the same frame.
    #[inline]
    pub(crate) fn next_job(&self) {
        INNERMOST.with(|frame| frame.set(Frame { family: None, ..frame.get() }));
    }
}

impl Drop for Inside {
    #[inline]
    fn drop(&mut self) {
        let mut outer = self.0;
        if outer.gate != OUTSIDE.gate {
            outer = with_outer(Vec::pop).flatten().unwrap_or(outer);
        }
        INNERMOST.with(|frame| frame.set(outer));
    }
}

#[inline]
pub(crate) fn is_inside(gate: GateId) -> bool {
    let innermost = INNERMOST.with(Cell::get).gate;
    innermost != OUTSIDE.gate
        && (innermost == gate
            || with_outer(|frames| frames.iter().any(|frame| frame.gate == gate)) == Some(true))
}

/// The family of the innermost job of `gate` that this thread is inside.
#[inline]
pub(crate) fn family(gate: GateId) -> Option<Family> {
    let mut innermost = INNERMOST.with(Cell::get);
    if innermost.gate == OUTSIDE.gate {
        return None;
    }
    if innermost.gate != gate {
        return with_outer(|frames| frames.iter_mut().rfind(|f| f.gate == gate).map(family_of))?;
    }
    let family = family_of(&mut innermost);
    INNERMOST.with(|frame| frame.set(innermost));
    Some(family)
}

fn family_of(frame: &mut Frame) -> Family {
    let fresh = || Family(NonZeroU64::MIN.saturating_add(FAMILIES.fetch_add(1, Ordering::Relaxed)));
    *frame.family.get_or_insert_with(fresh)
}

/// `None` in the destructor of another thread-local, once `OUTER` is gone.
#[inline(never)]
fn with_outer<T>(act: impl FnOnce(&mut Vec<Frame>) -> T) -> Option<T> {
    OUTER.try_with(|frames| act(&mut frames.borrow_mut())).ok()
}
