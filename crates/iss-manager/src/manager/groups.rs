//! Named working groups.

use iss_pool::{GroupBuilder, GroupStatus, WorkingGroup};

use super::Manager;
use crate::group_config::GroupConfig;
use crate::layers::Layers;
use crate::{Explained, ManagerError};

impl Manager {
    /// The working group of this name. The first call makes it, from `[group.NAME]` or the defaults.
    ///
    /// ```
    /// use std::time::Duration;
    /// use iss_manager::Manager;
    ///
    /// let manager = Manager::builder().shipped_toml("[group.mail]\nmax_threads = 2").build()?;
    /// assert_eq!(manager.group("mail")?.submit(|| "sent")?.wait()?, "sent");
    /// manager.shutdown(Duration::from_secs(5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn group(&self, name: &str) -> Result<WorkingGroup, ManagerError> {
        loop {
            if let Some(group) = self.read().groups.get(name) {
                return Ok(group.clone());
            }
            let layers = self.layers_for_new(name)?;
            let group = builder(&layers, name).build()?;
            let watch = self.watch(&group)?;
            let register =
                self.write_if_current(&layers).filter(|it| !it.groups.contains_key(name));
            let Some(mut register) = register else { continue };
            register.groups.insert(name.to_owned(), group.clone());
            register.watches.extend(watch);
            drop(register);
            layers.warn_if_unknown::<GroupConfig>(name);
            return Ok(group);
        }
    }

    /// The working groups in use, in order of name.
    pub fn groups(&self) -> Vec<WorkingGroup> {
        self.read().groups.values().cloned().collect()
    }

    /// The working groups that the file or the shipped settings name, in use or not, in order of name.
    pub fn defined_groups(&self) -> Vec<String> {
        self.layers().names::<GroupConfig>()
    }

    /// As [`explain`](Self::explain), for a working group.
    pub fn explain_group(&self, name: &str) -> Result<Vec<Explained>, ManagerError> {
        self.layers().stack(name, &GroupConfig::default()).explain()
    }

    pub(crate) fn group_statuses(&self) -> Vec<GroupStatus> {
        self.groups().iter().map(WorkingGroup::status).collect()
    }
}

pub(super) fn builder(layers: &Layers, name: &str) -> GroupBuilder {
    layers.stack(name, &GroupConfig::default()).merged().builder(name)
}
