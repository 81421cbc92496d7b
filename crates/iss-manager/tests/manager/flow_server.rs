//! The `flow_server` example, over real sockets.

#[path = "../../examples/flow_server/http.rs"]
mod http;
#[path = "../../examples/flow_server/server.rs"]
mod server;

use std::io::{Write, read_to_string};
use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::Duration;

use iss_manager::{Config, Iss, WorkingGroup};
use server::Server;

const PATIENCE: Duration = Duration::from_secs(60);
const POST: &str = "POST /jobs HTTP/1.1\r\nHost: localhost\r\n\r\n";

fn thread_name() -> String {
    thread::current().name().unwrap().into()
}

/// An engine with one slot and two places, behind two listeners with one thread each.
fn start(job: fn() -> String) -> (Server, Iss, [SocketAddr; 2]) {
    let engine = Iss::builder(Config::fixed(1).queue_capacity(2)).name("engine").build().unwrap();
    let mut server = Server::new(engine.clone(), job);
    let addresses = ["public", "internal"].map(|name| {
        server.listen(WorkingGroup::builder(name).max_threads(1).build().unwrap(), 0).unwrap()
    });
    (server, engine, addresses)
}

struct Answer(String);

impl Answer {
    fn status_and_body(&self) -> (&str, &str) {
        (&self.0[9..12], self.0.split_once("\r\n\r\n").unwrap().1.trim_end())
    }

    fn header(&self, name: &str) -> &str {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap()
    }
}

fn finish(mut stream: TcpStream, rest: &str) -> Answer {
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(rest.as_bytes()).unwrap();
    Answer(read_to_string(stream).unwrap())
}

fn ask(address: SocketAddr, request: &str) -> Answer {
    finish(TcpStream::connect(address).unwrap(), request)
}

fn get(address: SocketAddr, path: &str) -> Answer {
    ask(address, &format!("GET {path} HTTP/1.1\r\n\r\n"))
}

#[test]
fn with_room_a_job_runs_on_its_listeners_own_thread() {
    let (server, _, [public, internal]) = start(thread_name);
    assert_eq!(ask(public, POST).status_and_body(), ("200", "public-1"));
    assert_eq!(ask(internal, POST).status_and_body(), ("200", "internal-1"));
    server.stop(PATIENCE);
}

#[test]
fn under_load_both_listeners_share_one_queue_and_then_refuse() {
    let (server, engine, [public, internal]) = start(|| "done".into());
    let busy = engine.try_acquire().unwrap();
    let (first, second, third) = (ask(public, POST), ask(internal, POST), ask(public, POST));
    assert_eq!(first.status_and_body(), ("202", "0 ahead"));
    assert_eq!(second.status_and_body(), ("202", "1 ahead"));
    assert_eq!(third.status_and_body(), ("503", "the queue is full"));
    assert_eq!((first.header("Retry-After"), third.header("Retry-After")), ("1", "1"));
    assert_eq!(get(public, second.header("Location")).status_and_body(), ("202", "1 ahead"));

    drop(busy);
    assert!(engine.wait_idle(PATIENCE));
    for queued in [first, second] {
        assert_eq!(get(internal, queued.header("Location")).status_and_body(), ("200", "done"));
    }
    server.stop(PATIENCE);
}

#[test]
fn a_slow_client_on_one_listener_does_not_hold_up_the_other() {
    let (server, _, [public, internal]) = start(thread_name);
    let (beginning, rest) = POST.split_at(7);
    let mut slow = TcpStream::connect(public).unwrap();
    slow.write_all(beginning.as_bytes()).unwrap();
    assert_eq!(ask(internal, POST).status_and_body().0, "200");
    assert_eq!(finish(slow, rest).status_and_body().0, "200");
    server.stop(PATIENCE);
}

#[test]
fn bad_requests_and_failed_jobs_are_answered() {
    let (server, engine, [public, _]) = start(|| panic!("on purpose"));
    drop(TcpStream::connect(public).unwrap());
    let long_head = format!("GET / HTTP/1.1\r\nCookie: {}\r\n\r\n", "x".repeat(10_000));
    let body = "x".repeat(20_000);
    let with_body = format!("POST /jobs HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    for (request, status) in [("\0\r\n\r\n", "400"), (&long_head, "431"), (&with_body, "500")] {
        assert_eq!(ask(public, request).status_and_body().0, status);
    }
    for path in ["/", "/jobs/99", "/jobs/x"] {
        assert_eq!(get(public, path).status_and_body().0, "404");
    }
    engine.shutdown(PATIENCE);
    assert_eq!(ask(public, POST).status_and_body().0, "503");
    server.stop(PATIENCE);
}
