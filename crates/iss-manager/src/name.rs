//! What an instance or a working group may be called.

use crate::ManagerError;

const MOST_BYTES: usize = 256;

/// Names go into log lines, thread names and metric labels, so they are short, visible and one line.
pub(crate) fn check(name: &str) -> Result<(), ManagerError> {
    let cause = if name.len() > MOST_BYTES {
        "is longer than 256 bytes"
    } else if name.trim().is_empty() {
        "is blank"
    } else if name.contains(char::is_control) {
        "holds a control character"
    } else if name.contains(char::REPLACEMENT_CHARACTER) {
        "is not valid UTF-8; save the file as UTF-8"
    } else {
        return Ok(());
    };
    Err(ManagerError::BadName { name: name.chars().take(60).collect(), cause })
}
