//! Holds the direction of dependencies, and keeps async runtimes out of the published crates.
//!
//! It reads `cargo tree` and not the lockfile, which also holds what tests and benchmarks use.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

/// A crate may depend only on those before it.
const LAYERS: [&str; 6] =
    ["iss-stats", "iss-core", "iss-pool", "iss-manager", "iss-jobs", "iss-cli"];

const ASYNC_RUNTIMES: [&str; 9] = [
    "actix-rt",
    "async-executor",
    "async-io",
    "async-std",
    "compio",
    "glommio",
    "monoio",
    "smol",
    "tokio",
];

fn published_crates() -> Vec<String> {
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../crates")).unwrap();
    folders.map(|folder| folder.unwrap().file_name().into_string().unwrap()).collect()
}

/// Everything that `package` can pull into its user's build, with every feature on.
fn dependencies(package: &str) -> BTreeSet<String> {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--package", package, "--all-features", "--edges", "normal,build"])
        .args(["--prefix", "none", "--color", "never"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tree = String::from_utf8(output.stdout).unwrap();
    let mut names = tree.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned);
    assert_eq!(names.next().as_deref(), Some(package), "the tree starts at its root");
    names.collect()
}

fn async_runtimes(package: &str) -> Vec<&'static str> {
    let dependencies = dependencies(package);
    ASYNC_RUNTIMES.into_iter().filter(|runtime| dependencies.contains(*runtime)).collect()
}

#[test]
fn a_crate_depends_only_on_the_layers_before_it() {
    for package in published_crates() {
        let layer = LAYERS.iter().position(|name| *name == package);
        let allowed = &LAYERS[..layer.unwrap_or_else(|| panic!("{package} has no layer"))];
        for ours in dependencies(&package).iter().filter(|name| name.starts_with("iss-")) {
            assert!(allowed.contains(&ours.as_str()), "{package} must not depend on {ours}");
        }
    }
}

#[test]
fn no_published_crate_pulls_in_an_async_runtime() {
    for package in published_crates() {
        let runtimes = async_runtimes(&package);
        assert!(runtimes.is_empty(), "{package} depends on {runtimes:?}");
    }
}

#[test]
fn the_launcher_has_no_dependencies() {
    assert_eq!(dependencies("xtask"), BTreeSet::new());
}

#[test]
fn the_runtime_that_the_benchmarks_peers_use_is_seen() {
    assert!(async_runtimes("iss-benches").contains(&"tokio"));
}
