//! The `iss` binary as an operator runs it.

mod check;
mod control;
#[cfg(unix)]
mod jobs;

use std::process::Command;

fn iss(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_iss"));
    command.args(arguments);
    for variable in ["ISS_CONTROL_TOKEN", "ISS_CONTROL_ADDRESS", "RUST_LOG"] {
        command.env_remove(variable);
    }
    command
}

/// Runs a command, checks its exit code, and gives its output with runs of spaces made one.
#[track_caller]
fn exits(code: i32, command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn says(code: i32, command: &mut Command, part: &str) {
    let text = exits(code, command);
    assert!(text.contains(part), "{part:?} is not in: {text}");
}

#[test]
fn help_and_version_succeed_and_bad_arguments_do_not() {
    says(0, &mut iss(&["--version"]), env!("CARGO_PKG_VERSION"));
    says(0, &mut iss(&["--help"]), "ISS_CONTROL_TOKEN");
    says(2, &mut iss(&["pause"]), "<INSTANCE>");
    says(2, &mut iss(&["stop", "--drain", "30"]), "30s");
    says(2, &mut iss(&["status", "--address", "7477"]), "a host and a port");
}
