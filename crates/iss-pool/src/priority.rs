//! Thread priorities, and keeping one group's from leaking into another.
//!
//! A new thread inherits the priority of the one that starts it, and without privileges can never
//! raise it again. So a job of a low group must not itself start a thread for a normal one. While a
//! low or high group lives, the timer's thread is kept alive as a nursery to start those instead.

use std::cell::Cell;
use std::time::Duration;
use std::{fmt, io, thread};

use iss_core::executor::Alarm;
use serde::{Deserialize, Serialize};
use thread_priority::ThreadPriority as SystemPriority;

use crate::GroupError;

/// On the scale of 0 to 99. It stays below the system's own threads.
const HIGH: u8 = 75;

/// How the system ranks a working group's threads against others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThreadPriority {
    /// The lowest ordinary priority, which needs no privilege. On Linux it is nice 19.
    Low,
    /// The program's own priority.
    #[default]
    Normal,
    /// A raised priority. On Linux it needs root, `CAP_SYS_NICE` or a high enough `RLIMIT_NICE`.
    High,
}

thread_local! {
    static APPLIED: Cell<ThreadPriority> = const { Cell::new(ThreadPriority::Normal) };
}

impl ThreadPriority {
    /// Gives it to the calling thread.
    pub(crate) fn apply(self) -> io::Result<()> {
        let priority = match self {
            Self::Normal => return Ok(()),
            Self::Low => SystemPriority::Min,
            Self::High => SystemPriority::Crossplatform(HIGH.try_into().map_err(io::Error::other)?),
        };
        thread_priority::set_current_thread_priority(priority).map_err(|error| match error {
            thread_priority::Error::OS(code) => io::Error::from_raw_os_error(code),
            other => io::Error::other(other),
        })?;
        APPLIED.set(self);
        Ok(())
    }

    /// Asks for it on a passing thread, since a group may have none of its own yet.
    pub(crate) fn try_out(self, group: &str) -> Result<(), GroupError> {
        if self == Self::Normal {
            return Ok(());
        }
        let group = || group.to_owned();
        let trial = thread::Builder::new().spawn(move || self.apply());
        let trial = trial.map_err(|cause| GroupError::NoThread { group: group(), cause })?;
        let applied = trial.join().unwrap_or_else(|_| Err(io::ErrorKind::Unsupported.into()));
        applied.map_err(|cause| GroupError::PriorityRefused {
            group: group(),
            priority: self,
            cause,
        })
    }

    /// What a group of this priority keeps for as long as it has threads.
    pub(crate) fn keep_nursery(self) -> io::Result<Option<Alarm>> {
        (self != Self::Normal).then(|| Alarm::set(Duration::MAX, || ())).transpose()
    }

    /// Calls `spawn` where the new thread inherits no other group's priority.
    pub(crate) fn spawn_uninherited<T: Send + 'static>(
        self,
        spawn: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        if [Self::Normal, self].contains(&APPLIED.get()) {
            return spawn();
        }
        let (sender, spawned) = crossbeam_channel::bounded(1);
        let _alarm = Alarm::set(Duration::ZERO, move || drop(sender.send(spawn())))?;
        spawned.recv().map_err(io::Error::other)?
    }
}

impl fmt::Display for ThreadPriority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Low => "low",
            Self::Normal => "normal",
            Self::High => "high",
        })
    }
}
