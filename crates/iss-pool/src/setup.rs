//! What every thread of a group is given, and what it does first and last.

use std::sync::Arc;
use std::{fmt, io};

use iss_core::executor::catch_panic;

use crate::ThreadPriority;
use crate::sync::thread;

/// The settings that are fixed once a group is built.
#[derive(Clone, Debug, Default)]
pub(crate) struct Setup {
    pub(crate) name: String,
    pub(crate) priority: ThreadPriority,
    pub(crate) stack_size: Option<usize>,
    pub(crate) on_start: Option<Hook>,
    pub(crate) on_stop: Option<Hook>,
}

#[derive(Clone)]
pub(crate) struct Hook(pub(crate) Arc<dyn Fn() + Send + Sync>);

impl Setup {
    pub(crate) fn first_difference(&self, other: &Self) -> Option<&'static str> {
        let sameness = [
            ("name", self.name == other.name),
            ("priority", self.priority == other.priority),
            ("stack_size", self.stack_size == other.stack_size),
            ("on_thread_start", self.on_start == other.on_start),
            ("on_thread_stop", self.on_stop == other.on_stop),
        ];
        sameness.into_iter().find_map(|(setting, is_same)| (!is_same).then_some(setting))
    }

    pub(crate) fn spawn(
        &self,
        number: u64,
        body: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        // A thread's name cannot hold a NUL.
        let name = format!("{}-{number}", self.name.replace('\0', ""));
        let mut builder = thread::Builder::new().name(name);
        if let Some(bytes) = self.stack_size {
            builder = builder.stack_size(bytes);
        }
        self.priority.spawn_uninherited(move || builder.spawn(body).map(drop))
    }

    pub(crate) fn begin_thread(&self) {
        if let Err(cause) = self.priority.apply() {
            self.log_error(format_args!("a thread runs without its priority: {cause}"));
        }
        self.run_hook("start", self.on_start.as_ref());
    }

    pub(crate) fn end_thread(&self) {
        self.run_hook("stop", self.on_stop.as_ref());
    }

    fn run_hook(&self, which: &str, hook: Option<&Hook>) {
        if let Some(Err(message)) = hook.map(|hook| catch_panic(&*hook.0)) {
            self.log_error(format_args!("a thread's {which} hook panicked: {message:?}"));
        }
    }

    /// A logger that panics must not take a counted thread with it.
    fn log_error(&self, what: fmt::Arguments<'_>) {
        drop(catch_panic(|| log::error!("{}: {what}", self.name.escape_debug())));
    }
}

impl PartialEq for Hook {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Hook")
    }
}
