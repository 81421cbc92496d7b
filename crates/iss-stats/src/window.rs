//! The window itself, for one owner.

use std::fmt;
use std::time::Duration;

use crate::striped::Sink;
use crate::{Snapshot, WindowError};

/// The rolling window behind a [`Sampler`](crate::Sampler), for code that already has exclusive
/// access to it.
pub struct Window {
    /// The full groups and the open one. No group straddles the end.
    ring: Box<[u64]>,
    /// The sum of each full group, by its place in the ring.
    sums: Box<[u128]>,
    open_group: usize,
    elements_per_group: usize,
    /// Where the next sample goes.
    next: usize,
    /// Where the open group ends.
    open_end: usize,
    /// The number of samples in the full groups, and their sum.
    closed_count: usize,
    closed_sum: u128,
    open_sum: u128,
    /// Every sample ever, but for the open group's.
    closed_total: u64,
}

impl Window {
    /// The most samples that the full groups of a window may hold.
    pub const MAX_SAMPLES: usize = 1 << 20;

    /// Makes an empty window.
    ///
    /// # Errors
    /// If either size is zero, or their product is above [`MAX_SAMPLES`](Self::MAX_SAMPLES).
    pub fn new(number_of_groups: usize, elements_per_group: usize) -> Result<Self, WindowError> {
        match number_of_groups.checked_mul(elements_per_group) {
            Some(1..=Self::MAX_SAMPLES) => Ok(Self::sized(number_of_groups, elements_per_group)),
            _ => Err(WindowError { number_of_groups, elements_per_group }),
        }
    }

    fn sized(number_of_groups: usize, elements_per_group: usize) -> Self {
        Self {
            ring: vec![0; (number_of_groups + 1) * elements_per_group].into(),
            sums: vec![0; number_of_groups + 1].into(),
            open_group: 0,
            elements_per_group,
            next: 0,
            open_end: elements_per_group,
            closed_count: 0,
            closed_sum: 0,
            open_sum: 0,
            closed_total: 0,
        }
    }

    /// Adds a sample, which saturates at `u64::MAX` nanoseconds.
    #[inline]
    pub fn record(&mut self, sample: Duration) {
        self.push(saturating_nanos(sample));
    }

    /// The mean of the window and the open group, or `None` without a sample.
    pub fn mean(&self) -> Option<Duration> {
        mean_of(self.closed_sum + self.open_sum, self.closed_count + self.open_count())
    }

    /// Copies the window and the open group, for the other readings.
    pub fn snapshot(&self) -> Snapshot {
        let count = self.closed_count + self.open_count();
        let wrapped = count.saturating_sub(self.next);
        let older = &self.ring[self.ring.len() - wrapped..];
        let newer = &self.ring[self.next - (count - wrapped)..self.next];
        Snapshot {
            samples: [older, newer].concat(),
            sum: self.closed_sum + self.open_sum,
            total_count: self.closed_total + self.open_count() as u64,
        }
    }

    /// Takes over the samples of another window, oldest first, as far as they fit.
    #[doc(hidden)]
    pub fn refill_from(&mut self, other: &Window) {
        other.snapshot().samples.into_iter().for_each(|sample| self.push(sample));
    }

    /// As that many samples of zero, in a time that is bounded by the window's size.
    #[doc(hidden)]
    pub fn record_zeros(&mut self, count: u64) {
        // Once the ring is all zeros, a whole lap of them changes only the total.
        let lap = self.ring.len() as u64;
        let skipped = count.saturating_sub(lap) / lap * lap;
        self.closed_total += skipped;
        (skipped..count).for_each(|_| self.push(0));
    }

    pub(crate) fn size(&self) -> usize {
        self.ring.len() - self.elements_per_group
    }

    fn open_count(&self) -> usize {
        self.next + self.elements_per_group - self.open_end
    }

    fn close_group(&mut self) {
        self.sums[self.open_group] = self.open_sum;
        self.closed_sum += std::mem::take(&mut self.open_sum);
        self.closed_total += self.elements_per_group as u64;
        self.closed_count = (self.closed_count + self.elements_per_group).min(self.size());
        self.open_group += 1;
        if self.next == self.ring.len() {
            (self.next, self.open_group) = (0, 0);
        }
        self.open_end = self.next + self.elements_per_group;
        // The new open group takes the place of the oldest, if there is one.
        self.closed_sum -= self.sums[self.open_group];
    }
}

impl Sink for Window {
    type Item = u64;

    #[inline]
    fn push(&mut self, nanos: u64) {
        self.ring[self.next] = nanos;
        self.next += 1;
        self.open_sum += u128::from(nanos);
        if self.next == self.open_end {
            self.close_group();
        }
    }
}

/// Five groups of twenty.
impl Default for Window {
    fn default() -> Self {
        Self::sized(5, 20)
    }
}

impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Window")
            .field("number_of_groups", &(self.size() / self.elements_per_group))
            .field("elements_per_group", &self.elements_per_group)
            .field("mean", &self.mean())
            .finish_non_exhaustive()
    }
}

#[inline]
pub(crate) fn saturating_nanos(sample: Duration) -> u64 {
    u64::try_from(sample.as_nanos()).unwrap_or(u64::MAX)
}

pub(crate) fn mean_of(sum: u128, count: usize) -> Option<Duration> {
    // A mean of `u64`s fits in one.
    sum.checked_div(count as u128).map(|nanos| Duration::from_nanos(nanos as u64))
}
