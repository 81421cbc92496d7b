//! The files in `tests/config-cases`.

use std::path::PathBuf;
use std::time::Duration;

use iss_manager::{Config, Manager};

use crate::support::assert_says;

fn folder(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "config-cases", name].iter().collect()
}

#[test]
fn files_as_people_save_them_give_the_same_settings() {
    let expected = Config::default()
        .number_of_groups(4)
        .elements_per_group(10)
        .asynchronicity_threshold(7)
        .minimum_threshold(2)
        .maximum_threshold(30)
        .minimum_execution_time(Duration::from_millis(250))
        .maximum_execution_time(Duration::from_secs(4))
        .maximum_active_workers(25);
    let files: Vec<_> =
        folder("same").read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    assert_eq!(files.len(), 12);
    for file in files {
        let manager = Manager::from_file(&file).unwrap();
        assert_eq!(manager.defined_instances(), ["sample"], "{file:?}");
        assert_eq!(
            manager.get("sample").unwrap().settings(),
            expected.resolve().unwrap(),
            "{file:?}"
        );
    }
}

#[test]
fn a_refusal_names_the_file_the_key_as_spelt_and_the_cause() {
    let cases: [(&str, &[&str]); 7] = [
        (
            "contradiction.properties",
            &["sample.iss.minimumThreshold", "sample.iss.maximumThreshold"],
        ),
        ("huge-window.toml", &["number_of_groups", "4000000000", "too large"]),
        (
            "misspelt.properties",
            &["sample.iss.maximumTreshold", "mean `sample.iss.maximumThreshold`"],
        ),
        ("misspelt.toml", &[":2:", "maximum_treshold", "mean `maximum_threshold`"]),
        (
            "not-a-number.properties",
            &[":1:", "sample.iss.maximumThreshold", "fifty", "whole number"],
        ),
        ("thousands.properties", &["sample.iss.maximumExecutionTime", "5,000", "no separator"]),
        ("zero-groups.toml", &["number_of_groups", "at least 1"]),
    ];
    assert_eq!(folder("refused").read_dir().unwrap().count(), cases.len());
    for (name, parts) in cases {
        let message = Manager::from_file(folder("refused").join(name)).unwrap_err().to_string();
        assert_says(&message, &[&[name], parts].concat());
        assert_eq!(message.lines().count(), 1);
    }
}
