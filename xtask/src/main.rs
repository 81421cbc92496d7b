//! `cargo xtask`: launches the benchmarks and the checks. It has no dependencies, so it starts at once.

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

const USAGE: &str = "\
cargo xtask bench [SCENARIO] [FLAGS]   run a benchmark (--list names them, --help gives the flags)
cargo xtask ci                         run every check that CI runs
cargo xtask package                    use ISS from outside the checkout, as a new user would";

const BENCHES_MANIFEST: &str = include_str!("../../benches/Cargo.toml");

fn main() -> ExitCode {
    let args: Vec<OsString> = env::args_os().skip(1).collect();
    let Some((task, rest)) = args.split_first() else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    match task.to_str() {
        Some("bench") => run(bench(rest)),
        Some("ci") => run(script("run", rest)),
        Some("package") => run(script("package", rest)),
        Some("help" | "--help" | "-h") => {
            println!("{USAGE}");
            ExitCode::SUCCESS
        }
        _ => {
            eprintln!("error: no task {task:?}; the tasks are bench, ci and package");
            ExitCode::from(2)
        }
    }
}

fn bench(args: &[OsString]) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["run", "--release", "--package", "iss-benches"]);
    if let Some(feature) = scenario(args).filter(|name| has_feature(BENCHES_MANIFEST, name)) {
        cargo.args(["--features", feature]);
    }
    cargo.arg("--").args(args);
    cargo
}

fn script(name: &str, args: &[OsString]) -> Command {
    let mut bash = Command::new("bash");
    bash.arg(format!("{}/../.ci/{name}", env!("CARGO_MANIFEST_DIR"))).args(args);
    bash
}

/// The scenario comes first, and only `--json` may stand before it.
fn scenario(args: &[OsString]) -> Option<&str> {
    args.iter().find(|arg| *arg != "--json")?.to_str()
}

/// A scenario with dependencies of its own has a feature of its own name.
fn has_feature(manifest: &str, name: &str) -> bool {
    manifest
        .lines()
        .skip_while(|line| *line != "[features]")
        .skip(1)
        .take_while(|line| !line.starts_with('['))
        .filter_map(|line| line.split_once('='))
        .any(|(key, _)| key.trim() == name)
}

fn run(mut command: Command) -> ExitCode {
    match command.status() {
        Ok(status) => {
            ExitCode::from(status.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
        }
        Err(error) => {
            eprintln!("error: cannot run {}: {error}", command.get_program().display());
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_key_of_the_features_table_is_a_feature() {
        let manifest = "[dependencies]\nrand = \"1\"\n[features]\nslow = [\n  \"dep:x\",\n]\n\
                        [lints]\nworkspace = true\n";
        assert!(has_feature(manifest, "slow"));
        for name in ["rand", "workspace", "slo", "--list"] {
            assert!(!has_feature(manifest, name), "{name}");
        }
    }

    #[test]
    fn json_may_stand_before_the_scenario() {
        assert_eq!(scenario(&["--json".into(), "slow".into()]), Some("slow"));
        assert_eq!(scenario(&[]), None);
    }
}
