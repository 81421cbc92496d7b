//! Getting a value back out of a closure that was refused.

use std::sync::Arc;

use crate::sync::{Mutex, lock};

/// Two claims on one value: a job takes it if it runs, and its sender if it is refused.
pub(crate) struct Parcel<T>(Arc<Mutex<Option<T>>>);

impl<T> Parcel<T> {
    pub(crate) fn pair(value: T) -> (Self, Self) {
        let shared = Arc::new(Mutex::new(Some(value)));
        (Self(Arc::clone(&shared)), Self(shared))
    }

    pub(crate) fn open(self) -> T {
        lock(&self.0).take().expect("a job that was refused has not run")
    }
}
