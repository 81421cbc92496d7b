//! The `iss` command: arguments and printing only.
#![forbid(unsafe_code)]

mod check;
mod client;
mod control;
#[cfg(unix)]
mod jobs;
mod status;
mod table;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Checks ISS settings, watches and controls a running program, and runs durable jobs.
#[derive(Parser)]
#[command(name = "iss", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Commands that talk to a running program need its control listener's token, in
ISS_CONTROL_TOKEN or in the file named by --token-file.

Exit code: 0 on success, 1 on failure, 2 for bad arguments.";

#[derive(Subcommand)]
enum Command {
    Check(check::Check),
    #[command(flatten)]
    Control(control::Command),
    #[cfg(unix)]
    #[command(flatten)]
    Jobs(jobs::Command),
}

fn main() -> ExitCode {
    #[cfg(unix)]
    let supervisor = iss_jobs::Supervisor::install();
    env_logger::Builder::from_env(env_logger::Env::new().default_filter_or("warn"))
        // Its trace shows each request whole, with the token.
        .filter_module("ureq", log::LevelFilter::Off)
        .filter_module("ureq_proto", log::LevelFilter::Off)
        .format(|out, record| {
            writeln!(out, "iss: {}: {}", record.level().as_str().to_lowercase(), record.args())
        })
        .init();
    let out = &mut io::stdout();
    let result = match Arguments::parse().command {
        Command::Check(check) => check.run(out).map(|()| ExitCode::SUCCESS),
        Command::Control(command) => command.run(out).map(|()| ExitCode::SUCCESS),
        #[cfg(unix)]
        Command::Jobs(command) => command.run(supervisor, out),
    };
    result.unwrap_or_else(|error| {
        // Whoever read the output has had enough, as `head` does.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        let _ = writeln!(io::stderr(), "iss: {error:#}");
        ExitCode::FAILURE
    })
}
