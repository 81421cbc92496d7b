//! Reading the file again, all or nothing.

use std::fmt;
use std::sync::{Arc, PoisonError};

use iss_core::settings::Setting;
use iss_core::{Config, Iss, Policy};
use serde::{Deserialize, Serialize};

use super::{Manager, Register, groups, instances};
use crate::ManagerError;
use crate::entry::Entry;
use crate::group_config::GroupConfig;
use crate::layers::Layers;

/// A setting that a reload changed. It prints as a line for an operator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// `instance` or `group`.
    pub kind: String,
    /// The instance's or working group's name.
    pub name: String,
    /// The setting, as TOML spells it.
    pub key: String,
    /// Its old value.
    pub from: String,
    /// Its new value.
    pub to: String,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Change { kind, name, key, from, to } = self;
        write!(f, "{kind} {name}: {key} changed from {from} to {to}")
    }
}

struct Swap {
    old: Arc<Layers>,
    new: Arc<Layers>,
    changes: Vec<Change>,
}

impl Manager {
    /// Reads the file again, puts it in force, and lists what changed in the instances and working
    /// groups in use. No job is lost, and each policy keeps what it has learnt.
    ///
    /// # Errors
    /// If the file is missing, is not valid, has lost all its settings, or changes the priority of
    /// a working group in use. Nothing changes then.
    pub fn reload(&self) -> Result<Vec<Change>, ManagerError> {
        let Swap { old, new, changes } = self.register_file().inspect_err(|error| {
            log::warn!("reload refused, and every setting kept: {error}");
        })?;
        new.file.iter().for_each(|(_, document)| document.log_warnings());
        changes.iter().for_each(|change| log::info!("{change}"));
        self.apply_layers(&old)?;
        Ok(changes)
    }

    fn register_file(&self) -> Result<Swap, ManagerError> {
        let file = self.shared.file.as_ref().ok_or(ManagerError::NoFile)?;
        let file = file.lock().unwrap_or_else(PoisonError::into_inner);
        let document = file.read()?;
        let old = self.layers();
        if document.is_empty() && old.file.as_ref().is_some_and(|(_, old)| !old.is_empty()) {
            let cause = "is empty of ISS settings; to go back to the defaults, keep an empty [instance.NAME]";
            return Err(ManagerError::malformed(file.path.display(), cause));
        }
        let file_layer = Some((file.path.clone(), Arc::new(document)));
        let new = Arc::new(Layers { file: file_layer, ..Layers::clone(&old) });
        let mut register = self.write();
        let changes = register.changes_under(&new)?;
        register.layers = Arc::clone(&new);
        Ok(Swap { old, new, changes })
    }

    /// Goes round again if another reload overtakes this one, so the newest layers are applied last.
    fn apply_layers(&self, old: &Layers) -> Result<(), ManagerError> {
        loop {
            let register = self.read();
            let layers = Arc::clone(&register.layers);
            let (instances, groups) = (register.instances.clone(), register.groups.clone());
            drop(register);
            for (name, instance) in instances {
                layers.warn_if_dropped::<Config>(old, &name);
                let [before, config] =
                    [old, &layers].map(|it| it.stack(&name, &instance.program).merged());
                instance.iss.reconfigure(instances::resolve(&name, &config)?);
                if config != before {
                    instances::log_overrides(&layers, &name, &instance.program)?;
                    warn_of_late_start(&instance.iss, &before, &config);
                }
            }
            for (name, group) in groups {
                layers.warn_if_dropped::<GroupConfig>(old, &name);
                group.reconfigure(groups::builder(&layers, &name))?;
            }
            if Arc::ptr_eq(&layers, &self.layers()) {
                return Ok(());
            }
        }
    }
}

/// An operator who edits the starting threshold may expect the live one to follow.
fn warn_of_late_start(iss: &Iss, before: &Config, config: &Config) {
    let [old, new] = [before, config].map(|it| it.get(Setting::AsynchronicityThreshold));
    if new.is_some() && new != old && iss.settings().policy() != Policy::Fixed {
        log::warn!(
            "{}: the new `asynchronicity_threshold` is only a starting value; \
             to move the threshold now, pin it or change its bounds",
            iss.name()
        );
    }
}

impl Register {
    fn changes_under(&self, new: &Layers) -> Result<Vec<Change>, ManagerError> {
        let mut changes = Vec::new();
        for (name, instance) in &self.instances {
            changes.extend(self.changes_of::<Config>(name, &instance.program, new)?);
        }
        for (name, group) in &self.groups {
            group.check_reconfigure(&groups::builder(new, name))?;
            changes.extend(self.changes_of(name, &GroupConfig::default(), new)?);
        }
        Ok(changes)
    }

    fn changes_of<E: Entry>(
        &self,
        name: &str,
        program: &E,
        new: &Layers,
    ) -> Result<Vec<Change>, ManagerError> {
        let before = self.layers.stack(name, program).explain()?;
        let pairs = before.into_iter().zip(new.stack(name, program).explain()?);
        let changes = pairs.filter(|(from, to)| from.value != to.value).map(|(from, to)| Change {
            kind: E::TABLE.to_owned(),
            name: name.to_owned(),
            key: from.key.to_owned(),
            from: from.value,
            to: to.value,
        });
        Ok(changes.collect())
    }
}
