//! `iss check`.

use std::io::Write;
use std::path::PathBuf;

use iss_manager::{Explained, Manager};

use crate::table;

/// Check a settings file, and print each setting that would be in force with its origin
#[derive(clap::Args)]
pub(crate) struct Check {
    /// A .toml or .properties file
    file: PathBuf,
    /// Apply the ISS_INSTANCE_* and ISS_GROUP_* environment variables too
    #[arg(long)]
    environment: bool,
}

impl Check {
    pub(crate) fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let variables = std::env::vars_os().filter(|_| self.environment);
        let manager = Manager::builder().file(&self.file).environment(variables).build()?;
        let mut sections = Vec::new();
        for name in manager.defined_instances() {
            // Making the instance starts no thread, and warns of settings that it will not use.
            manager.get(&name)?;
            sections.push((format!("instance {name}"), manager.explain(&name)?));
        }
        if sections.is_empty() {
            log::warn!("{} names no instance", self.file.display());
            sections.push(("any instance".to_owned(), manager.explain("")?));
        }
        for name in manager.defined_groups() {
            sections.push((format!("group {name}"), manager.explain_group(&name)?));
        }
        for (index, (title, settings)) in sections.into_iter().enumerate() {
            writeln!(out, "{}{title}", if index == 0 { "" } else { "\n" })?;
            table::write(out, &settings.iter().map(row).collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

fn row(setting: &Explained) -> [String; 3] {
    [format!("  {}", setting.key), setting.value.clone(), setting.reason()]
}
