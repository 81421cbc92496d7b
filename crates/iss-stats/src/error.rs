//! Why a window cannot be made.

use std::fmt;

use crate::Window;

/// The size asked of a window is zero, or more than [`Window::MAX_SAMPLES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WindowError {
    pub(crate) number_of_groups: usize,
    pub(crate) elements_per_group: usize,
}

impl fmt::Display for WindowError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "a window holds from 1 to {} samples, not {} groups of {}",
            Window::MAX_SAMPLES,
            self.number_of_groups,
            self.elements_per_group
        )
    }
}

impl std::error::Error for WindowError {}
