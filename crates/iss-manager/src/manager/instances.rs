//! Named instances.

use std::sync::Arc;

use iss_core::settings::Setting;
use iss_core::{Config, Iss, Settings};
use iss_pool::WorkingGroup;

use super::{Instance, Manager};
use crate::explain::shown;
use crate::layers::Layers;
use crate::{Explained, ManagerError};

impl Manager {
    /// The instance of this name. The first call makes it, from the loaded settings or the defaults.
    pub fn get(&self, name: &str) -> Result<Iss, ManagerError> {
        let existing = self.read().instances.get(name).map(|instance| instance.iss.clone());
        existing.map_or_else(|| self.get_with(name, Config::default()), Ok)
    }

    /// The instance of this name, with the program's own settings. The deployment's file and
    /// environment override them key by key.
    ///
    /// # Errors
    /// If `config` is not valid, or if the instance exists and `config` would change it.
    pub fn get_with(&self, name: &str, config: Config) -> Result<Iss, ManagerError> {
        loop {
            let register = self.read();
            let existing = match register.instances.get(name) {
                Some(instance) if instance.program == config => return Ok(instance.iss.clone()),
                other => other.cloned().map(|instance| (instance, Arc::clone(&register.layers))),
            };
            drop(register);
            resolve(name, &config)?;
            let settled = match existing {
                Some((instance, layers)) => self.join(name, &config, instance, &layers)?,
                None => self.make(name, &config)?,
            };
            if let Some(iss) = settled {
                return Ok(iss);
            }
        }
    }

    /// The instances in use, in order of name.
    pub fn instances(&self) -> Vec<Iss> {
        let mut all: Vec<_> =
            self.read().instances.values().map(|instance| instance.iss.clone()).collect();
        all.sort_unstable_by(|a, b| a.name().cmp(b.name()));
        all
    }

    /// The instances that the file or the shipped settings name, in use or not, in order of name.
    pub fn defined_instances(&self) -> Vec<String> {
        self.layers().names::<Config>()
    }

    /// Each setting that the instance has, or would be made with, and where it comes from.
    ///
    /// ```
    /// use iss_manager::{Config, Manager};
    ///
    /// let manager = Manager::new();
    /// manager.get_with("thumbs", Config::fixed(8))?;
    /// let lines: Vec<_> = manager.explain("thumbs")?.iter().map(|line| line.to_string()).collect();
    /// assert!(lines.contains(&"asynchronicity_threshold = 8 (get_with)".to_owned()));
    /// # manager.shutdown(std::time::Duration::ZERO);
    /// # Ok::<(), iss_manager::ManagerError>(())
    /// ```
    pub fn explain(&self, name: &str) -> Result<Vec<Explained>, ManagerError> {
        let program = self.read().instances.get(name).map(|instance| instance.program.clone());
        self.layers().stack(name, &program.unwrap_or_default()).explain()
    }

    /// `None` if another thread or a reload came first.
    fn make(&self, name: &str, program: &Config) -> Result<Option<Iss>, ManagerError> {
        let layers = self.layers_for_new(name)?;
        let threads = WorkingGroup::builder(name).min_threads(0).build_executor()?;
        let iss = (Iss::builder(layers.stack(name, program).merged())
            .name(name)
            .executor(threads)
            .build())
        .map_err(|error| ManagerError::invalid(place(name), error))?;
        let watch = self.watch(&iss)?;

        let register = self.write_if_current(&layers).filter(|it| !it.instances.contains_key(name));
        let Some(mut register) = register else { return Ok(None) };
        register
            .instances
            .insert(name.to_owned(), Instance { iss: iss.clone(), program: program.clone() });
        register.watches.extend(watch);
        drop(register);

        if *program == Config::default() {
            layers.warn_if_unknown::<Config>(name);
        }
        log_overrides(&layers, name, program)?;
        Ok(Some(iss))
    }

    /// Accepts settings that leave the instance as it is, and keeps them for reloads to come.
    /// `None` if another thread or a reload came first.
    fn join(
        &self,
        name: &str,
        config: &Config,
        instance: Instance,
        layers: &Arc<Layers>,
    ) -> Result<Option<Iss>, ManagerError> {
        let program = config.or(&instance.program);
        if program == instance.program {
            return Ok(Some(instance.iss));
        }
        let current = resolve(name, &layers.stack(name, &instance.program).merged())?;
        let wanted = resolve(name, &layers.stack(name, &program).merged())?;
        let changed =
            Setting::ALL.iter().filter(|&&setting| current.get(setting) != wanted.get(setting));
        if let Some(&setting) = changed.min_by_key(|&&setting| config.get(setting).is_none()) {
            let [current, wanted] = [current, wanted].map(|settings| shown(settings.get(setting)));
            return Err(ManagerError::Conflict {
                name: name.to_owned(),
                key: setting.key(),
                current,
                wanted,
            });
        }
        let mut register = self.write();
        let is_current = Arc::ptr_eq(&register.layers, layers);
        match register.instances.get_mut(name) {
            Some(entry) if is_current && entry.program == instance.program => {
                entry.program = program.clone()
            }
            _ => return Ok(None),
        }
        drop(register);
        log_overrides(layers, name, &program)?;
        Ok(Some(instance.iss))
    }
}

fn place(name: &str) -> String {
    format!("instance `{}`", name.escape_debug())
}

pub(super) fn resolve(name: &str, config: &Config) -> Result<Settings, ManagerError> {
    config.resolve().map_err(|error| ManagerError::invalid(place(name), error))
}

/// Says which of the program's values the deployment replaces.
pub(super) fn log_overrides(
    layers: &Layers,
    name: &str,
    program: &Config,
) -> Result<(), ManagerError> {
    layers.stack(name, program).overrides()?.iter().for_each(|line| log::info!("{name}: {line}"));
    Ok(())
}
