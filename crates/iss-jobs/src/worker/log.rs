//! An attempt's log on its way to the store: its beginning as it comes, its end when it is over.

use std::collections::VecDeque;
use std::mem;

/// How much of an attempt's log is kept whole: 8 MiB. Of the rest only the last 256 KiB are kept,
/// after lines that say so.
pub const MAX_LOG: usize = 8 << 20;

const TAIL: usize = 256 << 10;

/// Stored at once, since the end is lost if the worker dies.
const MARKER: &str = "\n[iss: log truncated; its end follows when the attempt is over]\n";

#[derive(Debug, Default)]
pub(super) struct Log {
    /// How many bytes `take` has handed out.
    taken: usize,
    ready: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: u64,
}

impl Log {
    pub(super) fn write(&mut self, bytes: &[u8]) {
        let room = MAX_LOG.saturating_sub(self.taken + self.ready.len());
        let (head, rest) = bytes.split_at(room.min(bytes.len()));
        self.ready.extend_from_slice(head);
        if !rest.is_empty() && self.tail.is_empty() {
            self.ready.extend(MARKER.bytes());
        }

        let excess = (self.tail.len() + rest.len()).saturating_sub(TAIL);
        let from_tail = excess.min(self.tail.len());
        self.tail.drain(..from_tail);
        self.tail.extend(&rest[excess - from_tail..]);
        self.left_out += excess as u64;
    }

    /// Makes the end of the log ready.
    pub(super) fn close(&mut self) {
        if self.left_out > 0 {
            let notice = format!("[iss: {} bytes left out]\n", self.left_out);
            self.ready.extend(notice.bytes());
        }
        self.ready.extend(mem::take(&mut self.tail));
    }

    /// The bytes that are ready, and their offset.
    pub(super) fn take(&mut self) -> Option<(usize, Vec<u8>)> {
        let (offset, bytes) = (self.taken, mem::take(&mut self.ready));
        self.taken += bytes.len();
        (!bytes.is_empty()).then_some((offset, bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(output: &[u8], piece: usize) -> Vec<u8> {
        let (mut log, mut kept) = (Log::default(), Vec::new());
        let mut store = |log: &mut Log| {
            if let Some((offset, bytes)) = log.take() {
                assert_eq!(offset, kept.len());
                kept.extend(bytes);
            }
        };
        for bytes in output.chunks(piece) {
            log.write(bytes);
            store(&mut log);
        }
        log.close();
        store(&mut log);
        kept
    }

    #[test]
    fn a_log_is_whole_up_to_the_cap_and_loses_only_its_middle_beyond() {
        let output = (0..251).collect::<Vec<u8>>().repeat(MAX_LOG / 200);
        for piece in [4099, TAIL + 1, usize::MAX] {
            assert!(kept(&output[..MAX_LOG], piece) == output[..MAX_LOG]);
            let (head, marker) = (&output[..MAX_LOG], MARKER.as_bytes());
            let short = &output[..MAX_LOG + 1];
            assert!(kept(short, piece) == [head, marker, &short[MAX_LOG..]].concat());
            for excess in [1, 3 * TAIL] {
                let output = &output[..MAX_LOG + excess + TAIL];
                let notice = format!("[iss: {excess} bytes left out]\n");
                let expected = [head, marker, notice.as_bytes(), &output[MAX_LOG + excess..]];
                assert!(kept(output, piece) == expected.concat());
            }
        }
    }

    #[test]
    fn a_log_that_is_never_closed_says_that_it_was_cut() {
        let mut log = Log::default();
        log.write(&vec![0; MAX_LOG + 1]);
        assert!(log.take().unwrap().1.ends_with(MARKER.as_bytes()));
    }
}
