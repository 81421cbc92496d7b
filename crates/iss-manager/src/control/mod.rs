//! The control listener. It has threads of its own, so it answers while every slot is stuck.

mod http;
mod routes;
mod session;
mod strangers;

use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::{fmt, io};

use crossbeam_channel::Receiver;
use iss_core::ShutdownReport;
use iss_pool::{Accepter, WorkingGroup};

use crate::Manager;
use session::Sessions;
use strangers::{MOST_STRANGERS, Strangers};

const NAME: &str = "iss-control";
const SHORTEST_TOKEN: usize = 16;
/// Strangers can hold at most half of these.
const MOST_THREADS: usize = 2 * MOST_STRANGERS;
const MOST_WAITING: usize = 64;

/// Why a control listener could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ControlError {
    /// The token could be guessed, or could not be sent in a header.
    #[error("the control token must be at least 16 characters of ASCII, with no space")]
    BadToken,
    /// The system refused the address or a thread.
    #[error("the control listener cannot listen on {address}: {error}")]
    CannotListen {
        /// The address.
        address: String,
        /// The system's reason.
        error: io::Error,
    },
}

/// Serves a manager's status, metrics and live page over HTTP, and lets an operator step in.
///
/// Every request but that for the page needs the token. Dropping the listener frees its address,
/// once the answers under way have been sent.
///
/// ```no_run
/// use iss_manager::{ControlListener, Manager};
///
/// let manager = Manager::from_file("iss.toml")?;
/// let control = ControlListener::start(&manager, &std::env::var("ISS_CONTROL_TOKEN")?)?;
/// // ... start serving ...
/// let report = control.stopped().recv()?; // an operator ran `iss stop`
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "the listener stops when it is dropped"]
pub struct ControlListener {
    address: SocketAddr,
    stopped: Receiver<ShutdownReport>,
    sessions: Arc<Sessions>,
    group: WorkingGroup,
    accepter: Option<Accepter<TcpStream>>,
}

impl ControlListener {
    /// Where [`start`](Self::start) listens, and where the `iss` binary looks.
    pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7477";

    /// Listens on loopback, at [`DEFAULT_ADDRESS`](Self::DEFAULT_ADDRESS). White space around the
    /// token, such as a file's last line break, is not part of it.
    pub fn start(manager: &Manager, token: &str) -> Result<Self, ControlError> {
        Self::start_at(manager, token, Self::DEFAULT_ADDRESS)
    }

    /// Listens on `address`. The listener does not encrypt, so beyond loopback it needs a tunnel
    /// or a proxy that does.
    pub fn start_at(
        manager: &Manager,
        token: &str,
        address: impl ToSocketAddrs + fmt::Debug,
    ) -> Result<Self, ControlError> {
        let token = token.trim();
        if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ControlError::BadToken);
        }
        (TcpListener::bind(&address).and_then(|listener| Self::serve(manager, token, listener)))
            .map_err(|error| ControlError::CannotListen { address: format!("{address:?}"), error })
    }

    /// The address that it listens on, with the port that the system chose if it was given 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Gets a message when an operator's `stop` has drained the manager. The program should then exit.
    pub fn stopped(&self) -> &Receiver<ShutdownReport> {
        &self.stopped
    }

    fn serve(manager: &Manager, token: &str, listener: TcpListener) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let (sender, stopped) = crossbeam_channel::bounded(1);
        let sessions = Arc::new(Sessions {
            manager: manager.clone(),
            token: token.to_owned(),
            strangers: Strangers::default(),
            stopped: sender,
        });
        // One thread is kept, so that it answers even when the process can start no more.
        let group = WorkingGroup::builder(NAME).min_threads(1).max_threads(MOST_THREADS);
        let group = group.queue_capacity(MOST_WAITING).build().map_err(io::Error::other)?;
        let own = Arc::clone(&sessions);
        let accepter = Accepter::tcp(listener).start(&group, move |stream| own.serve(stream))?;
        log::info!("control: listening on http://{address}/");
        Ok(ControlListener { address, stopped, sessions, group, accepter: Some(accepter) })
    }
}

impl Drop for ControlListener {
    fn drop(&mut self) {
        drop(self.accepter.take().map(Accepter::stop));
        self.sessions.strangers.close();
        self.group.shutdown(http::TIME_LIMIT);
    }
}

impl fmt::Debug for ControlListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ControlListener").field("address", &self.address).finish_non_exhaustive()
    }
}
