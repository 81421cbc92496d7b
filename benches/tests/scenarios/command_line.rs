use std::fs;

use crate::{bench, column, report};

const TINY: [&str; 6] = ["--jobs", "12", "--capacity", "2", "--job-time", "1ms"];

#[track_caller]
fn assert_refused(args: &[&str], cause: &str) {
    let output = bench(args);
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && output.stdout.is_empty(), "{args:?}");
    assert!(message.lines().count() == 1 && message.contains(cause), "{message}");
}

#[test]
fn a_bad_flag_gives_its_cause_in_one_line() {
    assert_refused(&["overlord"], "no scenario \"overlord\"");
    assert_refused(&["--job"], "--jobs");
    assert_refused(&["--jobs", "0"], "from 1 to");
    assert_refused(&["--job-time", "0s"], "above zero");
    assert_refused(&["stress", "--time", "1s", "--jobs", "5"], "cannot be used with");
    assert_refused(&["burst", "--min-threads", "9", "--max-threads", "2"], "min_threads");
}

#[test]
fn a_bad_file_gives_its_cause_in_one_line() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("bad.toml");
    let args = ["--config", file.to_str().unwrap()];
    assert_refused(&args, "bad.toml");
    fs::write(&file, "[instance.a]\nmaximum_threshold = \"many\"").unwrap();
    assert_refused(&args, "many");
    fs::write(&file, "[instance.a\n").unwrap();
    assert_refused(&args, "bad.toml");
}

#[test]
fn every_listed_scenario_in_this_build_has_help() {
    let list = report(&["--list"]);
    let names = column(&list, "scenarios", "scenario");
    assert_eq!(names[0], "overload");
    for name in names {
        let output = bench(&[name.as_str().unwrap(), "--help"]);
        let (help, error) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(help.contains("--json") || error.contains("not in this build"), "{name}: {error}");
    }
}

#[test]
fn the_default_scenario_compares_three_ways_and_writes_its_plots() {
    let report = report(&TINY);
    assert_eq!(column(&report, "burst", "way"), ["Sequential", "All at once", "ISS"]);
    assert_eq!(column(&report, "burst", "refused"), [0, 0, 0]);
    assert_eq!(column(&report, "iss_in_the_burst", "first_threshold"), [8]);
    assert_eq!(report["plots"].as_array().unwrap().len(), 3);
    assert_eq!(column(&report, "answers_per_second_around_a_spike", "way").len(), 3);
    assert!(fs::exists(report["plots"][1].as_str().unwrap()).unwrap());
}

#[test]
fn every_instance_of_every_file_is_compared() {
    let folder = tempfile::tempdir().unwrap();
    let (toml, properties) = (folder.path().join("a.toml"), folder.path().join("b.properties"));
    let two =
        "[instance.x]\nasynchronicity_threshold = 5\n[instance.y]\nasynchronicity_threshold = 6";
    fs::write(&toml, two).unwrap();
    fs::write(&properties, "z.iss.asynchronicityThreshold=7").unwrap();
    let files = ["--config", toml.to_str().unwrap(), "--config", properties.to_str().unwrap()];
    let report = report(&[&TINY[..], &files].concat());
    assert_eq!(column(&report, "iss_in_the_burst", "first_threshold"), [5, 6, 7]);
}
