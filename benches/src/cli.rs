//! The command line: picks a scenario, parses its flags and prints its report.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, FromArgMatches};

use crate::report::{Report, Table};
use crate::scenarios::{self, Scenario};

/// The flags that every scenario takes.
#[derive(Args)]
struct Shared {
    /// Print the results as JSON, with durations in seconds
    #[arg(long)]
    json: bool,
    /// Name the scenarios
    #[arg(long)]
    list: bool,
}

/// Runs the scenario that the process's arguments name. Any error is one line on stderr.
pub fn main() -> ExitCode {
    match dispatch(std::env::args_os().skip(1).collect()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", one_line(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn dispatch(mut args: Vec<OsString>) -> Result<()> {
    if args.iter().any(|arg| arg == "--list") {
        let json = args.iter().any(|arg| arg == "--json");
        return print(&list(), &Shared { json, list: true });
    }
    let first = args.iter().position(|arg| arg != "--json");
    let name = match first.filter(|&at| !args[at].as_encoded_bytes().starts_with(b"-")) {
        Some(at) => args.remove(at),
        None => scenarios::DEFAULT.into(),
    };
    let scenario = scenarios::ALL
        .iter()
        .find(|scenario| name == scenario.name)
        .with_context(|| format!("no scenario {name:?}; --list names them"))?;
    (scenario.run)(scenario, &args)
}

/// Parses `args` as a scenario's flags, runs it and prints its report.
pub fn run<F: Args>(
    scenario: &Scenario,
    args: &[OsString],
    body: fn(F) -> Result<Report>,
) -> Result<()> {
    let command = Shared::augment_args(F::augment_args(clap::Command::new(scenario.name)))
        .bin_name(format!("cargo xtask bench {}", scenario.name))
        .about(scenario.about)
        .long_about(None)
        .no_binary_name(true);
    let matches = match command.try_get_matches_from(args) {
        Ok(matches) => matches,
        Err(help) if !help.use_stderr() => return Ok(help.print()?),
        Err(error) => return Err(usage_error(&error)),
    };
    let report = body(F::from_arg_matches(&matches)?)?;
    print(&report, &Shared::from_arg_matches(&matches)?)?;
    ensure!(report.faults().is_empty(), "{}", report.faults().join("; "));
    Ok(())
}

fn list() -> Report {
    let mut table = Table::new("Scenarios", ["Scenario", "What it shows"]);
    for scenario in scenarios::ALL {
        table.row([scenario.name.into(), scenario.about.into()]);
    }
    let mut report = Report::default();
    report.table(table);
    report
}

fn print(report: &Report, shared: &Shared) -> Result<()> {
    let text = if shared.json { format!("{:#}\n", report.to_json()) } else { report.to_string() };
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Keeps clap's cause and its suggestion, and drops the usage text after them.
fn usage_error(error: &clap::Error) -> anyhow::Error {
    let text = error.to_string();
    let parts: Vec<_> = text
        .trim_start_matches("error: ")
        .split("\n\n")
        .map(str::trim)
        .filter(|part| !part.starts_with("Usage:") && !part.starts_with("For more"))
        .collect();
    anyhow!(parts.join("; "))
}

fn one_line(text: &str) -> String {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}
