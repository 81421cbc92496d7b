//! The optional process-wide manager.

use std::sync::OnceLock;
use std::time::Duration;

use iss_core::{Config, Iss, ShutdownReport};

use crate::{Manager, ManagerError};

static GLOBAL: OnceLock<Manager> = OnceLock::new();

/// Makes `manager` the process-wide one. It fails if there is one already, even from a first use.
///
/// ```
/// use std::time::Duration;
/// use iss_manager::Manager;
///
/// let settings = "[instance.reports]\nmaximum_threshold = 8";
/// iss_manager::init(Manager::builder().shipped_toml(settings).build()?)?;
/// assert_eq!(iss_manager::get("reports")?.threshold(), 8);
/// assert!(iss_manager::init(Manager::new()).is_err());
/// iss_manager::shutdown(Duration::from_secs(5));
/// # Ok::<(), iss_manager::ManagerError>(())
/// ```
pub fn init(manager: Manager) -> Result<(), ManagerError> {
    GLOBAL.set(manager).map_err(|_| ManagerError::AlreadyInitialized)
}

/// The process-wide manager. Without [`init`], it is one that reads no file and no environment.
pub fn global() -> &'static Manager {
    GLOBAL.get_or_init(Manager::new)
}

/// [`Manager::get`] on the process-wide manager.
pub fn get(name: &str) -> Result<Iss, ManagerError> {
    global().get(name)
}

/// [`Manager::get_with`] on the process-wide manager.
pub fn get_with(name: &str, config: Config) -> Result<Iss, ManagerError> {
    global().get_with(name, config)
}

/// [`Manager::shutdown`] on the process-wide manager.
pub fn shutdown(timeout: Duration) -> ShutdownReport {
    global().shutdown(timeout)
}
