//! Changing a working group while it runs.

use crate::sync::lock;
use crate::{GroupBuilder, GroupError, WorkingGroup};

impl WorkingGroup {
    /// Takes the minimum, maximum, `keep_alive` and capacity of `settings`, defaults included.
    /// Lowering a limit interrupts and drops nothing. If the system refuses a thread for the new
    /// minimum, that is logged, and the group grows when jobs need it to.
    ///
    /// # Errors
    /// As [`check_reconfigure`](Self::check_reconfigure), and then nothing has changed.
    ///
    /// ```
    /// let settings = iss_pool::WorkingGroup::builder("notify").min_threads(1);
    /// let group = settings.clone().build()?;
    /// group.reconfigure(settings.min_threads(3))?;
    /// assert_eq!(group.threads(), 3);
    /// group.shutdown(std::time::Duration::from_secs(5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reconfigure(&self, settings: GroupBuilder) -> Result<(), GroupError> {
        self.check_reconfigure(&settings)?;
        let (group, size) = (&self.0, settings.size()?);
        let mut wanted = (size.max, settings.capacity());
        let mut limits = lock(&group.limits);
        *limits = wanted;
        group.threads.resize(size);
        drop(limits);
        // This may run user code and so takes no lock: a call that was overtaken puts things right.
        loop {
            group.queue.set_limits(wanted.0, wanted.1);
            if std::mem::replace(&mut wanted, *lock(&group.limits)) == wanted {
                break;
            }
        }
        if let Err(cause) = group.threads.grow_to_minimum() {
            log::warn!("{}: the system refused a thread for the minimum: {cause}", self.name());
        }
        Ok(())
    }

    /// Whether [`reconfigure`](Self::reconfigure) would take `settings`. It changes nothing.
    ///
    /// # Errors
    /// If the numbers of threads make no sense, or the name, priority, stack size or a hook is not
    /// the group's. To keep hooks, start from a clone of the builder that made the group.
    pub fn check_reconfigure(&self, settings: &GroupBuilder) -> Result<(), GroupError> {
        settings.size()?;
        match self.0.threads.setup().first_difference(&settings.setup) {
            Some(setting) => Err(GroupError::CannotChange { group: self.name().into(), setting }),
            None => Ok(()),
        }
    }
}
