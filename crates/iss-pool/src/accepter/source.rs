//! Waiting for the next request, or for the signal to stop.

use std::io::{self, ErrorKind, PipeReader, PipeWriter};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, select_biased};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// The longest that an accepter blocks where the signal to stop cannot wake it.
pub(super) const GLANCE: Duration = Duration::from_millis(50);
const FIRST_BACK_OFF: Duration = Duration::from_millis(5);
const LONGEST_BACK_OFF: Duration = Duration::from_millis(500);

/// Given by disconnecting the channel.
pub(super) struct StopSignal(pub(super) Receiver<()>);

impl StopSignal {
    fn comes_within(&self, time: Duration) -> bool {
        self.0.recv_timeout(time) == Err(RecvTimeoutError::Disconnected)
    }
}

pub(super) trait Source<T>: Send {
    /// May return a pipe, to be closed with the signal to stop.
    fn prepare(&mut self) -> io::Result<Option<PipeWriter>> {
        Ok(None)
    }

    /// `None` when told to stop, or when no more can come. `name` is for the log.
    fn next(&self, stop: &StopSignal, name: &str) -> Option<T>;
}

impl<T: Send> Source<T> for Receiver<T> {
    fn next(&self, stop: &StopSignal, _: &str) -> Option<T> {
        select_biased! {
            recv(stop.0) -> _ => None,
            recv(self) -> request => request.ok(),
        }
    }
}

pub(super) struct Listener {
    socket: TcpListener,
    /// Ends a wait for a connection. Where there is no pipe to be had, each wait is a glance.
    hang_up: Option<PipeReader>,
}

impl Listener {
    pub(super) fn new(socket: TcpListener) -> Self {
        Self { socket, hang_up: None }
    }

    /// `None` after a wait, which a connection or the signal to stop may have ended.
    fn accept(&self) -> io::Result<Option<TcpStream>> {
        match self.socket.accept() {
            // Some systems pass the listener's mode on.
            Ok((stream, _)) => stream.set_nonblocking(false).map(|()| Some(stream)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.wait().map(|_| None),
            Err(error) => Err(error),
        }
    }

    fn wait(&self) -> io::Result<usize> {
        let socket = PollFd::new(&self.socket, PollFlags::IN);
        #[cfg(unix)]
        if let Some(hang_up) = &self.hang_up {
            return Ok(poll(&mut [socket, PollFd::new(hang_up, PollFlags::IN)], None)?);
        }
        let glance = Timespec { tv_sec: 0, tv_nsec: GLANCE.subsec_nanos() as _ };
        Ok(poll(&mut [socket], Some(&glance))?)
    }
}

impl Source<TcpStream> for Listener {
    fn prepare(&mut self) -> io::Result<Option<PipeWriter>> {
        self.socket.set_nonblocking(true)?;
        let (reader, writer) = io::pipe().ok().unzip();
        self.hang_up = reader;
        Ok(writer)
    }

    fn next(&self, stop: &StopSignal, name: &str) -> Option<TcpStream> {
        let mut back_off = Duration::ZERO;
        while !stop.comes_within(back_off) {
            match self.accept() {
                Ok(Some(stream)) => return Some(stream),
                Err(error) if !is_momentary(&error) => {
                    if back_off.is_zero() {
                        log::warn!("{name}: cannot accept a connection, and will retry: {error}");
                    }
                    back_off = (2 * back_off).clamp(FIRST_BACK_OFF, LONGEST_BACK_OFF);
                }
                Ok(None) | Err(_) => back_off = Duration::ZERO,
            }
        }
        None
    }
}

/// It concerns one connection or one call, and the next may succeed at once.
fn is_momentary(error: &io::Error) -> bool {
    use ErrorKind::{ConnectionAborted, ConnectionReset, Interrupted};
    matches!(error.kind(), ConnectionAborted | ConnectionReset | Interrupted)
}
