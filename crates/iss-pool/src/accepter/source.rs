//! Waiting for the next request, or for the signal to stop.

use std::io::{self, ErrorKind};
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
    fn prepare(&self) -> io::Result<()> {
        Ok(())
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

pub(super) struct Listener(pub(super) TcpListener);

impl Listener {
    /// `None` if no connection came within a glance.
    fn accept(&self) -> io::Result<Option<TcpStream>> {
        match self.0.accept() {
            // Some systems pass the listener's mode on.
            Ok((stream, _)) => stream.set_nonblocking(false).map(|()| Some(stream)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let glance = Timespec { tv_sec: 0, tv_nsec: GLANCE.subsec_nanos() as _ };
                poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&glance))?;
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

impl Source<TcpStream> for Listener {
    fn prepare(&self) -> io::Result<()> {
        self.0.set_nonblocking(true)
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
