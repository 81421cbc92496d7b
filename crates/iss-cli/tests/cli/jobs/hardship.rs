//! Workers and children in unusual surroundings.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::{Site, is_gone};
use crate::{exits, says};

/// Runs a worker from a shell that has run `setup`, and gives what it said.
fn work_after(site: &Site, setup: &str) -> String {
    let script = format!("{setup}; exec \"$0\" work --workers 12 --until-empty");
    let mut shell = Command::new("timeout");
    shell.args(["-s", "KILL", "120", "bash", "-c", &script, env!("CARGO_BIN_EXE_iss")]);
    exits(0, shell.env("ISS_STORE", &site.store).env_remove("RUST_LOG"))
}

#[test]
fn a_worker_short_of_descriptors_fails_no_job() {
    let site = Site::new();
    for _ in 0..12 {
        site.submit(&["--backoff", "0"], "sleep 0.5");
    }
    work_after(&site, "ulimit -n 32");
    assert_eq!(site.states().matches("succeeded").count(), 12);
}

#[test]
fn an_ignored_sigchld_does_not_hide_a_childs_end() {
    let site = Site::new();
    site.submit(&[], "true");
    work_after(&site, "trap '' CHLD");
    assert_eq!(site.states(), "succeeded 1");
}

#[test]
fn a_process_in_a_group_of_its_own_is_ended_too() {
    let site = Site::new();
    site.submit(
        &[],
        "timeout 99 sh -c 'echo $$ > pid; exec sleep 98' & until [ -s pid ]; do sleep 0.05; done",
    );
    site.work_until_empty();
    assert!(is_gone(site.take_pid("pid")));
}

#[test]
fn a_nice_childs_session_is_nice_too() {
    let site = Site::new();
    let file = "/proc/self/autogroup";
    let script = format!("while grep -s 'nice 0' {file}; do sleep 0.05; done");
    site.submit(&["--nice", "7", "--timeout", "1min"], &script);
    site.work_until_empty();
    assert_eq!(site.states(), "succeeded 1");
}

#[test]
fn no_shell_reads_a_script_found_on_a_kept_path() {
    let site = Site::new();
    fs::write(site.path("bare"), "exit 0\n").unwrap();
    fs::set_permissions(site.path("bare"), fs::Permissions::from_mode(0o700)).unwrap();
    exits(0, site.iss(&["submit", "--keep-env", "bare"]).env("PATH", site.path("")));
    site.work_until_empty();
    says(1, &mut site.iss(&["wait", "1"]), "cannot run \"bare\"");
}

#[test]
fn an_id_that_cannot_be_printed_is_in_the_error() {
    let (site, full) = (Site::new(), fs::File::options().write(true).open("/dev/full").unwrap());
    says(1, site.iss(&["submit", "true"]).stdout(full), "job 1 is stored");
}
