//! Locks and threads. `--cfg iss_model` swaps in the model checker's.

use std::sync::PoisonError;

#[cfg(iss_model)]
pub(crate) use shuttle::{
    sync::{Condvar, Mutex, MutexGuard},
    thread,
};
#[cfg(not(iss_model))]
pub(crate) use std::{
    sync::{Condvar, Mutex, MutexGuard},
    thread,
};

/// Poisoning is ignored: no user code runs under these locks, so a panic cannot leave them torn.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
