//! The table of scenarios.
//!
//! A scenario is a module with a `clap::Args` struct of flags and a function from those flags to a
//! [`Report`](crate::report::Report). One with dependencies of its own sits behind a cargo feature
//! of its own name.

use std::ffi::OsString;

/// One row of the table.
#[derive(Debug)]
pub struct Scenario {
    /// The word that selects it on the command line.
    pub name: &'static str,
    /// One line for `--list` and `--help`.
    pub about: &'static str,
    /// Parses the flags, runs and prints.
    pub run: fn(&Scenario, &[OsString]) -> anyhow::Result<()>,
}

/// `scenario!("name", module::run, "about")`, with `feature` before the name if it has one.
#[allow(unused_macros)]
macro_rules! scenario {
    ($name:literal, $run:path, $about:literal) => {
        Scenario { name: $name, about: $about, run: |this, args| crate::cli::run(this, args, $run) }
    };
    (feature $name:literal, $run:path, $about:literal) => {{
        #[cfg(feature = $name)]
        let scenario = scenario!($name, $run, $about);
        #[cfg(not(feature = $name))]
        let scenario = Scenario {
            name: $name,
            about: $about,
            run: |_, _| {
                anyhow::bail!("{0} is not in this build; run `cargo xtask bench {0}`", $name)
            },
        };
        scenario
    }};
}

/// The scenario that runs when none is named.
pub const DEFAULT: &str = "overload";

/// Every scenario, in the order that `--list` gives them.
#[rustfmt::skip]
pub const ALL: &[Scenario] = &[
];
