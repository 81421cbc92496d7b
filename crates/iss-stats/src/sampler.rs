//! The window, shared between threads.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::striped::Striped;
use crate::window::saturating_nanos;
use crate::{Snapshot, Window, WindowError};

/// In place of the cached mean when it has to be worked out again.
const STALE: u64 = u64::MAX;
/// Larger batches save little more, and let threads' samples get further out of order.
const LARGEST_BATCH: usize = 64;

/// A rolling window of grouped samples that any number of threads can record into and read.
///
/// From one thread the window is exact. From many, no sample is lost or counted twice, though
/// samples recorded at nearly the same time may enter it in any order.
///
/// ```
/// use std::time::Duration;
///
/// // The last two full groups of three samples, and the open group.
/// let sampler = iss_stats::Sampler::new(2, 3)?;
/// for seconds in [90, 90, 90, 1, 1, 1, 3, 3, 3] {
///     sampler.record(Duration::from_secs(seconds));
/// }
/// assert_eq!(sampler.mean(), Some(Duration::from_secs(2)));
/// # Ok::<(), iss_stats::WindowError>(())
/// ```
pub struct Sampler {
    window: Striped<Window>,
    mean_nanos: AtomicU64,
}

impl Sampler {
    /// Makes an empty sampler. Its memory is fixed by these two sizes.
    ///
    /// # Errors
    /// If either size is zero, or their product is above [`Window::MAX_SAMPLES`].
    pub fn new(number_of_groups: usize, elements_per_group: usize) -> Result<Self, WindowError> {
        Window::new(number_of_groups, elements_per_group).map(Self::around)
    }

    fn around(window: Window) -> Self {
        let batch = (window.size() / 2).clamp(1, LARGEST_BATCH);
        Self { window: Striped::new(window, batch), mean_nanos: AtomicU64::new(STALE) }
    }

    /// Adds a sample, which saturates at `u64::MAX` nanoseconds.
    #[inline]
    pub fn record(&self, sample: Duration) {
        if let Some(_locked) = self.window.record(saturating_nanos(sample), |_| true) {
            self.forget_mean();
        }
    }

    /// The mean of the window and the open group, or `None` without a sample.
    #[inline]
    pub fn mean(&self) -> Option<Duration> {
        if self.window.is_settled() {
            let cached = self.mean_nanos.load(Ordering::Relaxed);
            if cached != STALE {
                return Some(Duration::from_nanos(cached));
            }
        }
        self.work_out_mean()
    }

    /// Copies the window and the open group, for the other readings.
    pub fn snapshot(&self) -> Snapshot {
        let window = self.window.lock();
        self.forget_mean();
        window.snapshot()
    }

    fn work_out_mean(&self) -> Option<Duration> {
        let window = self.window.lock();
        let mean = window.mean();
        self.mean_nanos.store(mean.map_or(STALE, saturating_nanos), Ordering::Relaxed);
        mean
    }

    /// Called with the window locked. It writes only if it must: recording threads share the line.
    #[inline]
    fn forget_mean(&self) {
        if self.mean_nanos.load(Ordering::Relaxed) != STALE {
            self.mean_nanos.store(STALE, Ordering::Relaxed);
        }
    }
}

/// Five groups of twenty.
impl Default for Sampler {
    fn default() -> Self {
        Self::around(Window::default())
    }
}

impl fmt::Debug for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sampler").field("mean", &self.mean()).finish_non_exhaustive()
    }
}
