//! The register of named instances and working groups.
//!
//! Building and reconfiguring write log lines, so both happen outside the register's lock. Each
//! works from a snapshot of the layers, and starts over if a reload has replaced it meanwhile.

mod builder;
mod groups;
mod instances;
mod reload;
mod shutdown;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use iss_core::executor::Probe;
use iss_core::{Config, Iss, Status};
use iss_pool::{GroupStatus, Monitor, Watch, WorkingGroup};
use serde::Serialize;

pub use builder::ManagerBuilder;
pub use reload::Change;

use crate::document::file::SettingsFile;
use crate::layers::Layers;
use crate::{ManagerError, name};

/// Named instances and working groups, each with its own settings, queue and threads.
///
/// Clones share everything. Dropping the last one drops its handle to each instance and working
/// group, which neither blocks nor cancels.
///
/// ```
/// use std::time::Duration;
/// use iss_manager::{Config, Manager};
///
/// let manager = Manager::new();
/// manager.get_with("thumbs", Config::fixed(8))?;
/// assert_eq!(manager.get("thumbs")?.threshold(), 8);
/// manager.shutdown(Duration::from_secs(5));
/// # Ok::<(), iss_manager::ManagerError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Manager {
    shared: Arc<Shared>,
}

struct Shared {
    register: RwLock<Register>,
    /// Locked from reading the file until its contents are registered, so the last read wins.
    file: Option<Mutex<SettingsFile>>,
    monitor: Option<Monitor>,
}

#[derive(Default)]
struct Register {
    layers: Arc<Layers>,
    /// Hashed, because `get` may be called for every job.
    instances: HashMap<String, Instance>,
    groups: BTreeMap<String, WorkingGroup>,
    watches: Vec<Watch>,
    closed: bool,
}

#[derive(Clone)]
struct Instance {
    iss: Iss,
    /// What `get_with` has asked for, which a reload must keep.
    program: Config,
}

/// Every instance and working group in use, by name, from [`Manager::status`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ManagerStatus {
    /// The instances.
    pub instances: Vec<Status>,
    /// The named working groups.
    pub groups: Vec<GroupStatus>,
}

impl Manager {
    /// A manager with no file: settings come from [`get_with`](Self::get_with) and the defaults.
    pub fn new() -> Self {
        Manager::assemble(Layers::default(), None, None)
    }

    /// A manager with the settings of a `.toml` or `.properties` file, all checked now.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ManagerError> {
        Manager::builder().file(path.as_ref()).build()
    }

    /// A manager with settings from several sources, or with a monitor.
    pub fn builder() -> ManagerBuilder {
        ManagerBuilder::default()
    }

    /// The status of every instance and working group in use.
    pub fn status(&self) -> ManagerStatus {
        let instances = self.instances().iter().map(Iss::status).collect();
        ManagerStatus { instances, groups: self.group_statuses() }
    }

    fn assemble(layers: Layers, file: Option<SettingsFile>, monitor: Option<Monitor>) -> Self {
        let register = RwLock::new(Register { layers: Arc::new(layers), ..Register::default() });
        Manager { shared: Arc::new(Shared { register, file: file.map(Mutex::new), monitor }) }
    }

    fn watch(&self, watched: impl Into<Probe>) -> Result<Option<Watch>, ManagerError> {
        Ok(self.shared.monitor.map(|monitor| monitor.watch(watched)).transpose()?)
    }

    fn read(&self) -> RwLockReadGuard<'_, Register> {
        self.shared.register.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Register> {
        self.shared.register.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn layers(&self) -> Arc<Layers> {
        Arc::clone(&self.read().layers)
    }

    /// The layers to make something new from.
    fn layers_for_new(&self, name: &str) -> Result<Arc<Layers>, ManagerError> {
        name::check(name)?;
        let register = self.read();
        if register.closed { Err(ManagerError::ShutDown) } else { Ok(Arc::clone(&register.layers)) }
    }

    /// The register, if what was made from `layers` may still enter it.
    fn write_if_current(&self, layers: &Arc<Layers>) -> Option<RwLockWriteGuard<'_, Register>> {
        Some(self.write())
            .filter(|register| !register.closed && Arc::ptr_eq(&register.layers, layers))
    }
}

impl Default for Manager {
    fn default() -> Self {
        Manager::new()
    }
}

impl fmt::Debug for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (instances, groups) = (self.instances(), self.groups());
        f.debug_struct("Manager").field("instances", &instances).field("groups", &groups).finish()
    }
}
