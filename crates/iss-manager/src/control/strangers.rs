//! Connections that have not shown the token. The newest push out the oldest, so clients that
//! stall can never take the room that an operator needs.

use std::collections::VecDeque;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(super) const MOST_STRANGERS: usize = 16;

#[derive(Default)]
pub(super) struct Strangers {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    oldest_first: VecDeque<Arc<TcpStream>>,
    closed: bool,
}

impl Strangers {
    pub(super) fn admit(&self, stream: &Arc<TcpStream>) {
        let mut state = self.state();
        state.oldest_first.push_back(Arc::clone(stream));
        let room = if state.closed { 0 } else { MOST_STRANGERS };
        state.keep_newest(room);
    }

    pub(super) fn forget(&self, stream: &Arc<TcpStream>) {
        self.state().oldest_first.retain(|other| !Arc::ptr_eq(other, stream));
    }

    pub(super) fn close(&self) {
        let mut state = self.state();
        state.closed = true;
        state.keep_newest(0);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn keep_newest(&mut self, count: usize) {
        let excess = self.oldest_first.len().saturating_sub(count);
        for stream in self.oldest_first.drain(..excess) {
            // Wakes the thread that reads it. It fails only if the client has gone already.
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}
