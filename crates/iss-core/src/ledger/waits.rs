//! The window of waits, which spares inline jobs the cost of recording that they did not wait.

use iss_stats::Window;
use iss_stats::striped::Sink;

pub(crate) struct Waits {
    window: Window,
    /// Jobs that started at once on their caller's thread.
    pub(crate) inline: u64,
    /// How many of those are in the window, as zeros.
    entered: u64,
}

impl Waits {
    pub(super) fn new(window: Window) -> Self {
        Self { window, inline: 0, entered: 0 }
    }

    /// `None` is an inline job.
    #[inline(always)]
    pub(super) fn record(&mut self, waited: Option<u64>) {
        match waited {
            None => self.inline += 1,
            Some(nanos) => self.window().push(nanos),
        }
    }

    #[inline]
    pub(crate) fn window(&mut self) -> &mut Window {
        if self.entered != self.inline {
            self.window.record_zeros(self.inline - self.entered);
            self.entered = self.inline;
        }
        &mut self.window
    }
}
