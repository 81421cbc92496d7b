//! Reading the file again, all or nothing.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, PoisonError};

use iss_core::settings::Setting;
use iss_core::{Config, Policy};
use serde::{Deserialize, Serialize};

use super::{Instance, Manager, groups, instances};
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

/// What an operator is told of a reload.
#[derive(Default, Serialize)]
pub(crate) struct Reloaded {
    changes: Vec<Change>,
    /// Edits that may not do what they seem to.
    warnings: Vec<String>,
}

impl Manager {
    /// Reads the file again, puts it in force, and lists what changed in the instances and working
    /// groups in use. No job is lost, and each policy keeps what it has learnt.
    ///
    /// # Errors
    /// If the file is missing, is not valid, has lost all its settings, or changes the priority of
    /// a working group in use. Nothing changes then.
    pub fn reload(&self) -> Result<Vec<Change>, ManagerError> {
        Ok(self.reload_with_warnings()?.changes)
    }

    pub(crate) fn reload_with_warnings(&self) -> Result<Reloaded, ManagerError> {
        let (old, reloaded) = self.register_file().inspect_err(|error| {
            log::warn!("reload refused, and every setting kept: {error}");
        })?;
        reloaded.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        reloaded.changes.iter().for_each(|change| log::info!("{change}"));
        self.apply_layers(&old)?;
        Ok(reloaded)
    }

    /// Also returns the layers that it has replaced.
    fn register_file(&self) -> Result<(Arc<Layers>, Reloaded), ManagerError> {
        let file = self.shared.file.as_ref().ok_or(ManagerError::NoFile)?;
        let file = file.lock().unwrap_or_else(PoisonError::into_inner);
        let document = file.read()?;
        let old = self.layers();
        if document.is_empty() && old.file.as_ref().is_some_and(|(_, old)| !old.is_empty()) {
            let cause = "is empty of ISS settings; to go back to the defaults, keep an empty [instance.NAME]";
            return Err(ManagerError::malformed(file.path.display(), cause));
        }
        let mut reloaded = Reloaded { warnings: document.warnings.clone(), ..Reloaded::default() };
        let file_layer = Some((file.path.clone(), Arc::new(document)));
        let new = Arc::new(Layers { file: file_layer, ..Layers::clone(&old) });
        let mut register = self.write();
        for (name, Instance { program, .. }) in BTreeMap::from_iter(&register.instances) {
            reloaded.compare(name, program, [&old, &new])?;
            reloaded.warnings.extend(late_start(name, program, [&old, &new]));
        }
        for (name, group) in &register.groups {
            group.check_reconfigure(&groups::builder(&new, name))?;
            reloaded.compare(name, &GroupConfig::default(), [&old, &new])?;
        }
        register.layers = new;
        Ok((old, reloaded))
    }

    /// Goes round again if another reload overtakes this one, so the newest layers are applied last.
    fn apply_layers(&self, old: &Layers) -> Result<(), ManagerError> {
        loop {
            let register = self.read();
            let layers = Arc::clone(&register.layers);
            let (instances, groups) = (register.instances.clone(), register.groups.clone());
            drop(register);
            for (name, instance) in instances {
                let [before, config] =
                    [old, &layers].map(|it| it.stack(&name, &instance.program).merged());
                instance.iss.reconfigure(instances::resolve(&name, &config)?);
                if config != before {
                    instances::log_overrides(&layers, &name, &instance.program)?;
                }
            }
            for (name, group) in groups {
                group.reconfigure(groups::builder(&layers, &name))?;
            }
            if Arc::ptr_eq(&layers, &self.layers()) {
                return Ok(());
            }
        }
    }
}

impl Reloaded {
    fn compare<E: Entry>(
        &mut self,
        name: &str,
        program: &E,
        [old, new]: [&Layers; 2],
    ) -> Result<(), ManagerError> {
        if old.file_has::<E>(name) && !new.file_has::<E>(name) {
            let kind = E::TABLE;
            self.warnings.push(format!("{name}: the file no longer has this {kind}"));
        }
        let before = old.stack(name, program).explain()?;
        let pairs = before.into_iter().zip(new.stack(name, program).explain()?);
        let changed = pairs.filter(|(from, to)| from.value != to.value);
        self.changes.extend(changed.map(|(from, to)| Change {
            kind: E::TABLE.to_owned(),
            name: name.to_owned(),
            key: from.key.to_owned(),
            from: from.value,
            to: to.value,
        }));
        Ok(())
    }
}

/// An operator who edits the starting threshold may expect the live one to follow.
fn late_start(name: &str, program: &Config, layers: [&Layers; 2]) -> Option<String> {
    let [old, new] = layers.map(|layers| layers.stack(name, program).merged());
    let start = |config: &Config| config.get(Setting::AsynchronicityThreshold);
    let is_edited = start(&new).is_some() && start(&new) != start(&old);
    (is_edited && new.resolve().ok()?.policy() != Policy::Fixed).then(|| {
        format!(
            "{name}: `asynchronicity_threshold` is only a starting value; \
             to move the threshold now, pin it or change its bounds"
        )
    })
}
