//! Progress on stderr.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar of `steps` steps that clears itself when dropped. Off a terminal it is one line of text.
///
/// It has no thread of its own and redraws only when it is moved, so it never disturbs a timing.
pub fn bar(label: &str, steps: usize) -> ProgressBar {
    if !io::stderr().is_terminal() {
        eprintln!("{label}...");
    }
    let style =
        ProgressStyle::with_template("{prefix} [{bar:30}] {percent:>3}% {elapsed} {wide_msg}")
            .expect("the template is valid")
            .progress_chars("=> ");
    ProgressBar::new(steps as u64)
        .with_style(style)
        .with_prefix(label.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

/// A bar whose steps are the milliseconds of `time`.
pub fn timed_bar(label: &str, time: Duration) -> ProgressBar {
    bar(label, time.as_millis() as usize)
}
