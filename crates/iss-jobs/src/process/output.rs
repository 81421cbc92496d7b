//! Passing a child's output on to the worker.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use super::system::is_readable;

/// As much as a pipe holds.
pub(super) const BUFFER: usize = 64 << 10;

/// A thread of the supervisor's. Were the pipe the worker's own, its death would bring SIGPIPE to a
/// child that prints while it tidies up.
pub(super) struct Relay {
    group_ended: Arc<AtomicBool>,
    thread: JoinHandle<io::Result<()>>,
}

impl Relay {
    pub(super) fn start(mut pipe: PipeReader) -> io::Result<Self> {
        let mut worker = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let group_ended = Arc::new(AtomicBool::new(false));
        let ended = group_ended.clone();
        let thread = thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; BUFFER];
            while !ended.load(Ordering::Acquire) {
                if is_readable(&pipe) {
                    match pipe.read(&mut buffer)? {
                        0 => return Ok(()),
                        length => drop(worker.write_all(&buffer[..length])),
                    }
                }
            }
            // A daemon that left the group may hold the pipe for ever: take what is in it, and go.
            let left = rustix::io::ioctl_fionread(&pipe)?;
            io::copy(&mut pipe.take(left), &mut worker).map(drop)
        })?;
        Ok(Self { group_ended, thread })
    }

    pub(super) fn finish(self) {
        self.group_ended.store(true, Ordering::Release);
        let _ = self.thread.join();
    }
}
