//! The ways to get a job to the server, and callers that send jobs one of those ways.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::ProgressBar;
use iss_manager::Iss;

use super::server::Server;
use crate::summary::Summary;
use crate::threads;

pub(super) enum Way {
    /// One thread takes the jobs in order of arrival.
    Sequential(mpsc::Sender<(Duration, mpsc::Sender<()>)>),
    /// Each caller goes straight to the server.
    AllAtOnce(Arc<Server>),
    Through(Iss, Arc<Server>),
}

/// How a set of jobs fared. Times are in seconds, and leave out the refused jobs.
pub(super) struct Run {
    pub(super) total: Duration,
    /// From sending a job until its result, the queue included.
    pub(super) response: Summary,
    /// From sending a job until the caller had either its result or a request to follow it by.
    pub(super) caller_wait: Summary,
    pub(super) refused: usize,
}

impl Run {
    pub(super) fn throughput(&self) -> f64 {
        self.response.count() as f64 / self.total.as_secs_f64()
    }
}

impl Way {
    pub(super) fn sequential(server: Arc<Server>) -> Self {
        let (sender, jobs) = mpsc::channel();
        let way = Self::Sequential(sender);
        thread::spawn(move || {
            for (size, done) in jobs {
                server.serve(size);
                drop(done);
            }
        });
        way
    }

    pub(super) fn iss(&self) -> Option<&Iss> {
        match self {
            Self::Through(iss, _) => Some(iss),
            _ => None,
        }
    }

    /// Deals the jobs out to `callers`, who each send their next once they have a result.
    pub(super) fn run(&self, sizes: &[Duration], callers: usize, bar: &ProgressBar) -> Result<Run> {
        let (sent, total) = threads::together(0..callers, |caller| {
            let own = sizes.iter().skip(caller).step_by(callers);
            own.map(|&size| self.send(size)).inspect(|_| bar.inc(1)).collect::<Result<Vec<_>>>()
        })?;
        let sent = sent.into_iter().collect::<Result<Vec<_>>>()?;
        let served = || sent.iter().flatten().flatten();
        Ok(Run {
            total,
            response: Summary::of(served().map(|times| times.response.as_secs_f64())),
            caller_wait: Summary::of(served().map(|times| times.caller_wait.as_secs_f64())),
            refused: sizes.len() - served().count(),
        })
    }

    /// `None` if the job was refused.
    fn send(&self, size: Duration) -> Result<Option<Times>> {
        let sent = Instant::now();
        let mut answered = None;
        match self {
            Self::Sequential(jobs) => {
                let (done, ended) = mpsc::channel();
                jobs.send((size, done))?;
                let _closed_when_done = ended.recv();
            }
            Self::AllAtOnce(server) => server.serve(size),
            Self::Through(iss, server) => {
                let server = Arc::clone(server);
                let Ok(execution) = iss.execute(move || server.serve(size)) else {
                    return Ok(None);
                };
                answered = Some(sent.elapsed());
                execution.wait()?;
            }
        }
        let response = sent.elapsed();
        Ok(Some(Times { response, caller_wait: answered.unwrap_or(response) }))
    }
}

struct Times {
    response: Duration,
    caller_wait: Duration,
}
