use std::process::Command;

use tempfile::TempDir;

use crate::{exits, iss, says};

fn check(folder: &TempDir, contents: &str) -> Command {
    std::fs::write(folder.path().join("iss.toml"), contents).unwrap();
    let mut command = iss(&["check", "iss.toml"]);
    command.current_dir(folder);
    command
}

#[test]
fn it_prints_each_value_with_its_origin() {
    let folder = TempDir::new().unwrap();
    let mut check =
        check(&folder, "[instance.a]\nmaximum_threshold = 9\n[group.g]\nmax_threads = 7");
    check.env("ISS_INSTANCE_A_POLICY", "auto");
    for line in ["maximum_threshold 9 iss.toml", "policy band default", "max_threads 7 iss.toml"] {
        says(0, &mut check, line);
    }
    says(0, check.arg("--environment"), "policy auto $ISS_INSTANCE_A_POLICY");
}

#[test]
fn a_bad_file_is_one_line_and_a_failure() {
    let folder = TempDir::new().unwrap();
    assert_eq!(
        exits(1, &mut check(&folder, "[instance.a]\npolcy = 'auto'")),
        "iss: iss.toml:2: [instance.a]: unknown setting `polcy`; did you mean `policy`?\n"
    );
    says(1, iss(&["check", "none.toml"]).current_dir(&folder), "none.toml: cannot be read");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = TempDir::new().unwrap();
    let (_, closed) = std::io::pipe().unwrap();
    assert_eq!(exits(0, check(&folder, "[instance.a]").stdout(closed)), "");
}
