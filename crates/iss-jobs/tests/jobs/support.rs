use std::time::{Duration, Instant};

use iss_core::{Config, Iss};
use iss_jobs::Store;
use tempfile::TempDir;

/// Longer than any test takes, however busy the machine.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn sqlite() -> (Store, TempDir) {
    let folder = TempDir::new().unwrap();
    (Store::open(folder.path().join("jobs.db")).unwrap(), folder)
}

pub(crate) fn slots(count: usize) -> Iss {
    Iss::builder(Config::fixed(count)).build().unwrap()
}

/// For what only shows in the store, which has no way to call back.
#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}
