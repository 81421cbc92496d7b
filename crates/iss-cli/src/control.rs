//! The commands that talk to a running program.

use std::io::Write;
use std::time::Duration;

use iss_manager::Change;
use iss_manager::settings::Value;
use serde::Deserialize;

use crate::client::{self, Client};
use crate::status::{self, Instance};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show every instance and working group of a running program
    Status {
        /// Print everything that the program reports, as JSON with times in seconds
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        client: Client,
    },
    /// Make an instance go on accepting jobs, but start none
    Pause(Target),
    /// End an instance's pause
    Resume(Target),
    /// Hold an instance's threshold at one value, whatever its policy says
    Pin {
        #[command(flatten)]
        target: Target,
        /// How many jobs may run at once
        #[arg(help_heading = None::<&str>)]
        threshold: usize,
    },
    /// Give an instance's threshold back to its policy
    Unpin(Target),
    /// Make the program read its settings file again; a bad file changes nothing
    Reload(Client),
    /// Refuse new jobs, drain the accepted ones, and tell the program to exit
    Stop {
        /// How long to drain; jobs that are still queued then are cancelled
        #[arg(long, value_name = "TIME", default_value = "30s", value_parser = client::duration)]
        drain: Duration,
        #[command(flatten)]
        client: Client,
    },
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The instance's name
    instance: String,
    #[command(flatten)]
    client: Client,
}

#[derive(Deserialize)]
struct Reloaded {
    changes: Vec<Change>,
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Stopped {
    cancelled: usize,
    still_running: usize,
}

impl Command {
    pub(crate) fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        match self {
            Command::Status { json: true, client } => {
                writeln!(out, "{:#}", client.get::<serde_json::Value>("/status")?)?;
            }
            Command::Status { json: false, client } => status::write(out, &client.get("/status")?)?,
            Command::Pause(target) => target.send(out, "/pause", &[])?,
            Command::Resume(target) => target.send(out, "/resume", &[])?,
            Command::Pin { target, threshold } => {
                target.send(out, "/pin", &[("threshold", &threshold.to_string())])?;
            }
            Command::Unpin(target) => target.send(out, "/unpin", &[])?,
            Command::Reload(client) => {
                let Reloaded { changes, warnings } = client.post("/reload", &[])?;
                warnings.iter().for_each(|warning| log::warn!("{warning}"));
                writeln!(
                    out,
                    "reloaded{}",
                    if changes.is_empty() { "; nothing in use changed" } else { "" }
                )?;
                changes.iter().try_for_each(|change| writeln!(out, "{change}"))?;
            }
            Command::Stop { drain, client } => {
                let query = [("timeout", &*Value::Time(drain).to_string())];
                let Stopped { cancelled, still_running } =
                    client.allowing(drain).post("/stop", &query)?;
                writeln!(out, "stopped: {cancelled} cancelled, {still_running} still running")?;
            }
        }
        Ok(())
    }
}

impl Target {
    fn send(&self, out: &mut impl Write, path: &str, query: &[(&str, &str)]) -> anyhow::Result<()> {
        let query = [&[("instance", self.instance.as_str())], query].concat();
        let instance: Instance = self.client.post(path, &query)?;
        instance.warn_if_pin_is_capped();
        Ok(writeln!(out, "{}", instance.summary())?)
    }
}
