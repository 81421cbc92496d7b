//! An accepter and a working group for each listener, and one engine behind them all.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use iss_manager::{Accepter, Execution, Iss, Outcome, Tracked, Tracker, WorkingGroup};

use super::http::{self, Response};

const KEEP_OUTCOMES_FOR: Duration = Duration::from_secs(60);
const MOST_OUTCOMES: usize = 2_000;
const UNAVAILABLE: &str = "503 Service Unavailable";

pub(crate) struct Server {
    routes: Routes,
    listeners: Vec<(Accepter<TcpStream>, WorkingGroup)>,
}

#[derive(Clone)]
struct Routes {
    engine: Iss,
    job: fn() -> String,
    queued: Tracker<u64, String>,
}

impl Server {
    pub(crate) fn new(engine: Iss, job: fn() -> String) -> Self {
        let queued = Tracker::new(KEEP_OUTCOMES_FOR, MOST_OUTCOMES);
        Self { routes: Routes { engine, job, queued }, listeners: Vec::new() }
    }

    /// While the group's queue is full, connections wait in the system's backlog.
    pub(crate) fn listen(&mut self, group: WorkingGroup, port: u16) -> io::Result<SocketAddr> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let (address, routes) = (listener.local_addr()?, self.routes.clone());
        let serve = move |stream| http::serve(&stream, |method, path| routes.answer(method, path));
        self.listeners.push((Accepter::tcp(listener).start(&group, serve)?, group));
        Ok(address)
    }

    /// Answers what has been accepted. The engine must outlast this, so shut it down afterwards.
    pub(crate) fn stop(self, timeout: Duration) {
        for (accepter, group) in self.listeners {
            if let Some(stream) = accepter.stop() {
                http::serve(&stream, |_, _| Response::new(UNAVAILABLE, "shutting down"));
            }
            group.shutdown(timeout);
        }
    }
}

impl Routes {
    fn answer(&self, method: &str, path: &str) -> Response {
        let id = path.strip_prefix("/jobs/").and_then(|id| id.parse::<u64>().ok());
        match (method, path, id.and_then(|id| Some((id, self.queued.get(&id)?)))) {
            ("POST", "/jobs", _) => self.start_job(),
            ("GET", _, Some((id, job))) => {
                job.outcome().map_or_else(|| pending(id, &job), finished)
            }
            _ => Response::new("404 Not Found", "POST /jobs, then GET the Location of a 202"),
        }
    }

    fn start_job(&self) -> Response {
        match self.engine.execute(self.job) {
            Ok(Execution::Finished(outcome)) => finished(&outcome),
            Ok(Execution::Queued(request)) => {
                let id = request.id();
                let Ok(job) = self.queued.track(id, || Ok::<_, Infallible>(request));
                pending(id, &job)
            }
            Err(rejected) => Response::new(UNAVAILABLE, rejected.reason())
                .header("Retry-After", whole_seconds(rejected.retry_after())),
        }
    }
}

fn finished(outcome: &Outcome<String>) -> Response {
    match outcome {
        Ok(result) => Response::new("200 OK", result),
        Err(error) => Response::new("500 Internal Server Error", error),
    }
}

fn pending(id: u64, job: &Tracked<String>) -> Response {
    let progress = job.position().map_or("running".into(), |ahead| format!("{ahead} ahead"));
    Response::new("202 Accepted", progress)
        .header("Location", format_args!("/jobs/{id}"))
        .header("Retry-After", whole_seconds(job.estimated_completion()))
}

fn whole_seconds(estimate: Option<Duration>) -> f64 {
    estimate.unwrap_or_default().as_secs_f64().ceil().max(1.0)
}
