use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::time::Duration;

use iss_manager::{ControlListener, Manager};
use tempfile::TempDir;

use crate::{exits, iss, says};

const TOKEN: &str = "correct-horse-battery";

fn at(address: SocketAddr, arguments: &[&str]) -> Command {
    let mut command = iss(arguments);
    command.env("ISS_CONTROL_ADDRESS", address.to_string()).env("ISS_CONTROL_TOKEN", TOKEN);
    command
}

#[test]
fn each_command_reaches_the_program() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("iss.toml");
    std::fs::write(&file, "[instance.'a&b c']").unwrap();
    let manager = Manager::from_file(&file).unwrap();
    let control = ControlListener::start_at(&manager, TOKEN, "127.0.0.1:0").unwrap();
    let run =
        |arguments: &[&str]| at(control.address(), &[arguments, &["--timeout", "60s"]].concat());

    says(0, &mut run(&["status"]), "no instance is in use");
    manager.get("a&b c").unwrap();
    says(0, &mut run(&["pause", "a&b c"]), "(band, paused)");
    says(0, &mut run(&["resume", "a&b c"]), "(band)");
    says(0, &mut run(&["pin", "a&b c", "7"]), "threshold 7");
    says(0, &mut run(&["status"]), "a&b c band, pinned 7 0 0");
    says(0, &mut run(&["status"]), "20 -> 7");
    let json = run(&["status", "--json"]).output().unwrap().stdout;
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&json).unwrap()["instances"][0]["threshold"],
        7
    );
    assert!(!exits(0, &mut run(&["pin", "a&b c", "50"])).contains("warn"));
    says(0, &mut run(&["pin", "a&b c", "51"]), "keeps the jobs on workers to 50");
    says(0, &mut run(&["unpin", "a&b c"]), "(band)");
    says(1, &mut run(&["pause", "other"]), "no instance \"other\"");

    std::fs::write(&file, "[instance.'a&b c']\nqueue_capacity = 5\nmaximum_wait = 250").unwrap();
    says(0, &mut run(&["reload"]), "queue_capacity changed from 100000 to 5");
    says(0, &mut run(&["status"]), "250.0ms (maximum_wait)");
    std::fs::write(&file, "[instance.'a&b c']\n[other]\nmaximum_threshold = 5").unwrap();
    says(0, &mut run(&["reload"]), "`maximum_threshold` is not read");
    std::fs::write(&file, "[instance.'a&b c']\nqueue_capacity = -5").unwrap();
    says(1, &mut run(&["reload"]), "must not be negative");

    says(0, &mut run(&["stop", "--drain", "never"]), "0 cancelled");
    control.stopped().recv_timeout(Duration::from_secs(60)).unwrap();
}

#[test]
fn the_token_comes_from_a_file_or_the_environment_and_is_never_printed() {
    let control = ControlListener::start_at(&Manager::new(), TOKEN, "127.0.0.1:0").unwrap();
    let mut status = at(control.address(), &["status", "--timeout", "60s"]);
    assert!(!exits(0, status.env("RUST_LOG", "trace")).contains("horse"));
    says(1, status.env_remove("ISS_CONTROL_TOKEN"), "no token");
    says(1, status.env("ISS_CONTROL_TOKEN", "stale"), "the token is wrong");

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{TOKEN}\r\n")).unwrap();
    exits(0, status.arg("--token-file").arg(file.path()));
}

#[test]
fn a_listener_that_never_answers_is_reported() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut status = at(silent.local_addr().unwrap(), &["status", "--timeout", "200ms"]);
    says(1, &mut status, "gave no answer within 200ms");
}
