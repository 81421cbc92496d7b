//! Keeping a panic in user code away from the gate.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs user code, and returns the message of its panic.
#[inline(always)]
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(code)).map_err(into_message)
}

/// Runs a drop, a waker or a logger, whose panic has no one to go to. The panic hook has seen it.
#[inline]
pub(crate) fn contain(code: impl FnOnce()) {
    drop(catch(code));
}

#[cold]
fn into_message(payload: Box<dyn Any + Send>) -> String {
    let text = payload.downcast_ref::<&str>().copied();
    let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    let message = text.unwrap_or("a panic with no message").to_owned();
    // A payload may panic as it is dropped, and so may that panic's payload.
    if let Err(next) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        std::mem::forget(next);
    }
    message
}
