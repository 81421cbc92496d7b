//! Starting a child as the leader of a process group, and signalling that group.

use std::io::{self, PipeWriter};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Stdio};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};

use super::protocol::End;
use super::{Command, system};
use crate::JobId;

#[derive(Clone, Copy)]
pub(super) struct Group(pub Pid);

impl Group {
    /// Lowers the calling thread's priorities for good, since that is where the child gets them from.
    pub(super) fn start(
        command: &Command,
        job: JobId,
        attempt: u32,
        output: PipeWriter,
    ) -> Result<Self, String> {
        let cannot = |what: String| move |error: io::Error| format!("cannot {what}: {error}");
        let directory = Path::new(&command.directory);
        std::env::set_current_dir(directory)
            .map_err(cannot(format!("enter the directory {directory:?}")))?;
        if command.nice != 0 {
            rustix::process::nice(command.nice.into())
                .map_err(io::Error::from)
                .map_err(cannot(format!("set nice {}", command.nice)))?;
        }
        if let Some(class) = command.ionice {
            system::set_io_class(class).map_err(cannot(format!("set the I/O class {class:?}")))?;
        }
        let mut child = process::Command::new(&command.program);
        if let Some(variables) = &command.environment {
            child.env_clear().envs(variables.iter().cloned());
        }
        child.env("PWD", directory);
        child.env("ISS_JOB_ID", job.to_string()).env("ISS_ATTEMPT", attempt.to_string());
        child.args(&command.args).process_group(0).stdin(Stdio::null());
        output
            .try_clone()
            .and_then(|errors| child.stdout(output).stderr(errors).spawn())
            .map(|child| Self(Pid::from_child(&child)))
            .map_err(cannot(format!("run {:?}", command.program.as_ref())))
    }

    /// Reaps children until there is none, and tells `leader_ended` how the leader did.
    pub(super) fn reap(self, leader_ended: impl Fn(End)) {
        loop {
            match rustix::process::wait(WaitOptions::empty()) {
                Ok(Some((pid, status))) if pid == self.0 => {
                    let signalled = End::Signalled(status.terminating_signal().unwrap_or_default());
                    leader_ended(status.exit_status().map_or(signalled, End::Exited));
                }
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return,
            }
        }
    }

    pub(super) fn signal(self, signal: Signal) {
        // It fails only when no process is left that we may signal.
        let _ = rustix::process::kill_process_group(self.0, signal);
    }

    pub(super) fn is_alive(self) -> bool {
        rustix::process::test_kill_process_group(self.0).is_ok()
    }
}
