//! Many threads' writes in one transaction, and so one wait for the disk.
//!
//! A writer adds its change to `pending`. If the connection is there, it takes it and leads: it
//! applies everything pending, commits, and tells each writer the result. Otherwise it sleeps on a
//! channel of its own. A leader that finds more pending when it is done hands the connection to the
//! first of them, and else puts it back. Both happen under the lock that guards `pending`, so a
//! pending change always has a leader coming.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use rusqlite::Connection;

use crate::Error;
use crate::sync::lock;

const LONGEST_GATHERING: Duration = Duration::from_millis(1);

pub(super) struct GroupCommit {
    state: Mutex<State>,
    gathered: Condvar,
}

struct State {
    connection: Option<Box<Connection>>,
    pending: Vec<Box<dyn Pending>>,
    /// How many threads were writing during the last commit.
    writers: usize,
    last_commit: Duration,
}

impl GroupCommit {
    pub(super) fn new(connection: Connection) -> Self {
        let state = State {
            connection: Some(Box::new(connection)),
            pending: Vec::new(),
            writers: 0,
            last_commit: Duration::ZERO,
        };
        Self { state: Mutex::new(state), gathered: Condvar::new() }
    }

    /// Returns once `change` is on disk. If any change of a group fails, they all do.
    pub(super) fn write<T: Send + 'static>(
        &self,
        change: impl Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let (writer, messages) = sync_channel(1);
        let free = {
            let mut state = lock(&self.state);
            state.pending.push(Box::new(Change { change, output: None, writer }));
            if state.pending.len() == state.writers {
                self.gathered.notify_one();
            }
            state.connection.take()
        };
        if let Some(connection) = free {
            self.lead(connection);
        }
        loop {
            match messages.recv().map_err(Error::unavailable)? {
                Message::Lead(connection) => self.lead(connection),
                Message::Done(result) => return result,
            }
        }
    }

    fn lead(&self, connection: Box<Connection>) {
        let mut group = self.gather();
        let began = Instant::now();
        let result = commit(&connection, &mut group).map_err(Error::unavailable);
        {
            let mut state = lock(&self.state);
            state.writers = group.len() + state.pending.len();
            state.last_commit = began.elapsed();
            match state.pending.first() {
                Some(next) => next.promote(connection),
                None => state.connection = Some(connection),
            }
        }
        for change in group {
            change.finish(result.clone());
        }
    }

    /// Gives the last group's writers a moment to come back. Without it, threads that write in a
    /// loop split into two groups that take turns. A lone writer never waits.
    fn gather(&self) -> Vec<Box<dyn Pending>> {
        let state = lock(&self.state);
        let patience = state.last_commit.min(LONGEST_GATHERING);
        let (mut state, _) = self
            .gathered
            .wait_timeout_while(state, patience, |state| state.pending.len() < state.writers)
            .unwrap_or_else(PoisonError::into_inner);
        mem::take(&mut state.pending)
    }
}

fn commit(db: &Connection, group: &mut [Box<dyn Pending>]) -> rusqlite::Result<()> {
    let run = |sql| db.prepare_cached(sql)?.execute([]).map(drop);
    let result = run("BEGIN IMMEDIATE")
        .and_then(|()| group.iter_mut().try_for_each(|change| change.apply(db)))
        .and_then(|()| run("COMMIT"));
    if !db.is_autocommit() {
        run("ROLLBACK")?;
    }
    result
}

enum Message<T> {
    Lead(Box<Connection>),
    Done(Result<T, Error>),
}

/// A [`Change`] with its types hidden.
trait Pending: Send {
    fn apply(&mut self, db: &Connection) -> rusqlite::Result<()>;
    fn promote(&self, connection: Box<Connection>);
    fn finish(self: Box<Self>, committed: Result<(), Error>);
}

struct Change<F, T> {
    change: F,
    output: Option<T>,
    /// Its writer listens until it hears `Done`, so a send cannot fail.
    writer: SyncSender<Message<T>>,
}

impl<F: Fn(&Connection) -> rusqlite::Result<T> + Send, T: Send> Pending for Change<F, T> {
    fn apply(&mut self, db: &Connection) -> rusqlite::Result<()> {
        self.output = Some((self.change)(db)?);
        Ok(())
    }

    fn promote(&self, connection: Box<Connection>) {
        let _ = self.writer.send(Message::Lead(connection));
    }

    fn finish(self: Box<Self>, committed: Result<(), Error>) {
        let Self { output, writer, .. } = *self;
        let result = committed.map(|()| output.expect("a committed change was applied"));
        let _ = writer.send(Message::Done(result));
    }
}

impl fmt::Debug for GroupCommit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupCommit").finish_non_exhaustive()
    }
}
