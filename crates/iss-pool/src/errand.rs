//! Keeping user code off the timer's thread, which every deadline and timed job depends on.

use std::thread;

use crate::parcel::Parcel;

/// Runs `errand` on a passing thread, or here if the system refuses one.
pub(crate) fn run_elsewhere(errand: impl FnOnce() + Send + 'static) {
    let (sent, kept) = Parcel::pair(errand);
    if thread::Builder::new().name("iss-errand".into()).spawn(move || sent.open()()).is_err() {
        kept.open()();
    }
}
