//! The control listener, over real sockets on loopback.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use iss_manager::{Config, ControlError, ControlListener, Manager, ShutdownReport};
use serde_json::Value;

use crate::support::{File, Log, PATIENCE, assert_says, stick};

pub(crate) const TOKEN: &str = "correct-horse-battery";

pub(crate) fn listen(manager: &Manager) -> ControlListener {
    ControlListener::start_at(manager, TOKEN, "127.0.0.1:0").unwrap()
}

fn connect(control: &ControlListener) -> TcpStream {
    let stream = TcpStream::connect(control.address()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

fn send(control: &ControlListener, request: &str) -> (u16, String) {
    let (mut stream, mut response) = (connect(control), String::new());
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut response).unwrap();
    (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
}

fn ask(control: &ControlListener, line: &str) -> (u16, String) {
    send(control, &format!("{line} HTTP/1.1\r\nauthorization: bearer {TOKEN}\r\n\r\n"))
}

fn json(control: &ControlListener, line: &str) -> Value {
    let (code, body) = ask(control, line);
    assert_eq!(code, 200, "{body}");
    serde_json::from_str(&body).unwrap()
}

#[test]
fn only_the_page_is_served_without_the_token() {
    let (log, manager) = (Log::start(), Manager::new());
    let iss = manager.get("secret-name").unwrap();
    let control = listen(&manager);
    let lines =
        ["GET /status", "GET /metrics", "POST /pause?instance=secret-name", "POST /stop", "GET /x"];
    for line in lines {
        for token in ["", "Bearer ", "Bearer correct-horse-batter", &format!("Basic  {TOKEN}")] {
            assert_eq!(
                send(&control, &format!("{line} HTTP/1.1\r\nAuthorization: {token}\r\n\r\n")).0,
                401
            );
        }
    }
    assert!(!iss.status().paused && !iss.status().closed);
    let (code, page) = send(&control, "GET / HTTP/1.1\r\n\r\n");
    assert!(code == 200 && !page.contains("secret-name"));
    json(&control, "POST /pause?instance=secret-name");
    assert_eq!(log.about("correct-horse"), "");
    assert!(!format!("{control:?}").contains(TOKEN));
}

#[test]
fn a_weak_token_or_a_taken_address_is_an_error() {
    let manager = Manager::new();
    for token in ["", "short", "sixteen or more with spaces"] {
        let result = ControlListener::start_at(&manager, token, "127.0.0.1:0");
        assert!(matches!(result, Err(ControlError::BadToken)));
    }
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let error = ControlListener::start_at(&manager, TOKEN, address).unwrap_err();
    assert_says(&error.to_string(), &[&address.to_string()]);
}

#[test]
fn an_operator_steps_in_while_every_slot_is_stuck() {
    let file = File::toml("[instance.'a b&c']\nmaximum_threshold = 1\nmaximum_active_workers = 2");
    let manager = file.load();
    let (iss, control) = (manager.get("a b&c").unwrap(), listen(&manager));
    let _stuck = stick(&iss);
    let waiting = iss.submit(|| 7).unwrap();
    assert_eq!(json(&control, "GET /status")["instances"][0]["queued"], 1);

    assert_eq!(json(&control, "POST /pause?instance=a+b%26c")["paused"], true);
    let pinned = json(&control, "POST /pin?instance=a+b%26c&threshold=2");
    assert_eq!((&pinned["changes"][0]["reason"], iss.threshold()), (&"pinned".into(), 2));
    json(&control, "POST /resume?instance=a+b%26c");
    assert_eq!(waiting.wait_timeout(PATIENCE).unwrap(), Ok(7));
    assert_eq!(json(&control, "POST /unpin?instance=a+b%26c")["threshold"], 1);

    file.write(
        "[instance.'a b&c']\nmaximum_threshold = 1\nmaximum_active_workers = 2\nqueue_capacity = 5",
    );
    assert_eq!(json(&control, "POST /reload")["changes"][0]["to"], "5");

    let _cancelled = iss.submit(|| ()).unwrap();
    assert!(control.stopped().is_empty());
    assert_eq!(json(&control, "POST /stop?timeout=0")["cancelled"], 1);
    assert_eq!(
        control.stopped().recv_timeout(PATIENCE),
        Ok(ShutdownReport { cancelled: 1, still_running: 1 })
    );
}

#[test]
fn a_slip_gets_its_cause_and_changes_nothing() {
    let manager = Manager::new();
    let (iss, control) = (manager.get("reports").unwrap(), listen(&manager));
    for (line, code, cause) in [
        ("POST /pause?instance=report", 404, "did you mean"),
        ("POST /pause", 400, "`instance` is missing"),
        ("POST /pause?instance=reports&instance=b", 400, "repeated"),
        ("GET /pause?instance=reports", 405, "takes POST"),
        ("POST /pin?instance=reports&threshold=0", 422, "cannot pin"),
        ("POST /pin?instance=reports&threshold=many", 400, "whole number"),
        ("POST /stop?timout=5s", 400, "timout"),
        ("POST /stop?timeout=30", 400, "with its unit"),
        ("POST /reload", 422, "nothing to reload"),
        ("GET /state", 404, "/status"),
    ] {
        let (found, body) = ask(&control, line);
        assert_eq!(found, code, "{line}");
        assert_says(&body, &[cause]);
    }
    let status = iss.status();
    assert!(!(status.paused || status.pinned || status.closed) && manager.instances().len() == 1);
}

#[test]
fn an_operator_who_comes_first_does_not_spoil_the_programs_get_with() {
    let manager = File::toml("[instance.later]").load();
    let (code, body) = ask(&listen(&manager), "POST /pause?instance=later");
    assert_eq!(code, 404);
    assert_says(&body, &["has not used it yet"]);
    assert_eq!(manager.get_with("later", Config::fixed(8)).unwrap().threshold(), 8);
}

#[test]
fn metrics_keep_a_name_as_text() {
    let manager = Manager::new();
    manager.get_with(r#"a"}\"#, Config::fixed(7)).unwrap().call(|| ()).unwrap();
    manager.group("mail").unwrap();
    let expected = [
        "# TYPE iss_jobs_total counter\n",
        r#"iss_threshold{name="a\"}\\"} 7"#,
        r#"iss_jobs_total{name="a\"}\\",outcome="succeeded"} 1"#,
        "iss_group_threads{name=\"mail\"} 4\n",
    ];
    assert_says(&ask(&listen(&manager), "GET /metrics").1, &expected);
}

#[test]
fn a_large_request_is_refused() {
    let control = listen(&Manager::new());
    assert_eq!(ask(&control, &format!("GET /status?{}", "a".repeat(20_000))).0, 431);
    assert_eq!(send(&control, "POST /stop HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n").0, 413);
    assert_eq!(send(&control, "\u{16}\u{3}\u{1}").0, 400);
}

#[test]
fn stalled_clients_are_pushed_out_and_the_operator_is_served() {
    let control = listen(&Manager::new());
    let mut stalled = Vec::new();
    for _ in 0..10 {
        stalled.extend((0..10).map(|_| connect(&control)));
        assert_eq!(ask(&control, "GET /status").0, 200);
    }
    // One that had only run out of time would have been sent a 408.
    assert!(stalled.iter().any(|mut stream| stream.read(&mut [0]).unwrap() == 0));
}

#[test]
fn a_trickling_client_runs_out_of_time() {
    let control = listen(&Manager::new());
    let (mut stream, began) = (connect(&control), Instant::now());
    stream.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
    let mut status = [0; 12];
    while stream.peek(&mut status).is_err() {
        assert!(began.elapsed() < PATIENCE);
        stream.write_all(b"G").unwrap();
    }
    assert_eq!(&status, b"HTTP/1.1 408");
}

#[test]
fn dropping_the_listener_ends_its_connections_and_its_threads() {
    let manager = Manager::new();
    manager.get("a").unwrap().pause();
    let request = manager.get("a").unwrap().submit(|| 7).unwrap();
    let control = listen(&manager);
    let mut stalled = connect(&control);
    json(&control, "GET /status");
    drop((control, manager));
    assert!(stalled.read_to_end(&mut Vec::new()).is_ok());
    // The pause ends only once no thread of the listener holds the manager.
    assert_eq!(request.wait_timeout(PATIENCE).unwrap(), Ok(7));
}
