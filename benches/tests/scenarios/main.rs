//! Runs the benchmark program at tiny sizes. These check what it reports, never how fast it is.

mod command_line;
mod control;
mod runs;
mod storm;

use std::process::{Command, Output};

use serde_json::Value;

fn bench(args: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_iss-benches"))
        .env("ISS_BENCH_PLOTS", env!("CARGO_TARGET_TMPDIR"))
        .env_remove("ISS_BENCH_POSTGRES_URL")
        .args(args)
        .output()
        .unwrap()
}

fn report(args: &[&str]) -> Value {
    let output = bench(&[args, &["--json"]].concat());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn column<'a>(report: &'a Value, table: &str, key: &str) -> Vec<&'a Value> {
    let rows = report[table].as_array().unwrap_or_else(|| panic!("no {table} in {report:#}"));
    assert!(!rows.is_empty(), "{table} is empty");
    rows.iter().map(|row| &row[key]).collect()
}

fn assert_positive(report: &Value, table: &str, key: &str) {
    for value in column(report, table, key) {
        assert!(value.as_f64() > Some(0.0), "{key} in {:#}", report[table]);
    }
}
