//! The settings of a named working group.

use std::collections::BTreeMap;
use std::time::Duration;

use iss_core::ConfigError;
use iss_core::settings::Value;
use iss_core::settings::text::{self, FromText};
use iss_pool::{GroupBuilder, ThreadPriority, WorkingGroup};

use crate::document::Document;
use crate::entry::Entry;

const MIN_THREADS: &str = "min_threads";
const MAX_THREADS: &str = "max_threads";
const KEEP_ALIVE: &str = "keep_alive";
const PRIORITY: &str = "priority";
const QUEUE_CAPACITY: &str = "queue_capacity";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct GroupConfig {
    min_threads: Option<usize>,
    max_threads: Option<usize>,
    keep_alive: Option<Duration>,
    priority: Option<ThreadPriority>,
    queue_capacity: Option<usize>,
}

struct Priority(ThreadPriority);

impl FromText for Priority {
    fn from_text(text: &str) -> Result<Self, &'static str> {
        [ThreadPriority::Low, ThreadPriority::Normal, ThreadPriority::High]
            .into_iter()
            .find(|priority| priority.to_string().eq_ignore_ascii_case(text))
            .map(Priority)
            .ok_or("is not a priority; choose low, normal or high")
    }
}

impl GroupConfig {
    pub(crate) fn builder(&self, name: &str) -> GroupBuilder {
        let mut builder = WorkingGroup::builder(name);
        builder = self.min_threads.into_iter().fold(builder, GroupBuilder::min_threads);
        builder = self.max_threads.into_iter().fold(builder, GroupBuilder::max_threads);
        builder = self.keep_alive.into_iter().fold(builder, GroupBuilder::keep_alive);
        builder = self.queue_capacity.into_iter().fold(builder, GroupBuilder::queue_capacity);
        self.priority.into_iter().fold(builder, GroupBuilder::priority)
    }
}

impl Entry for GroupConfig {
    const TABLE: &str = "group";

    fn keys() -> impl Iterator<Item = &'static str> {
        [MIN_THREADS, MAX_THREADS, KEEP_ALIVE, PRIORITY, QUEUE_CAPACITY].into_iter()
    }

    fn entries(document: &Document) -> &BTreeMap<String, Self> {
        &document.groups
    }

    fn defaults(_: &Document) -> Option<&Self> {
        None
    }

    fn set(&mut self, key: &str, written: &str) -> Result<(), ConfigError> {
        match key {
            MIN_THREADS => self.min_threads = Some(text::parse(key, written)?),
            MAX_THREADS => self.max_threads = Some(text::parse(key, written)?),
            KEEP_ALIVE => self.keep_alive = Some(text::parse(key, written)?),
            PRIORITY => self.priority = Some(text::parse::<Priority>(key, written)?.0),
            QUEUE_CAPACITY => self.queue_capacity = Some(text::parse(key, written)?),
            _ => return Err(ConfigError::unknown_key(key, Self::keys())),
        }
        Ok(())
    }

    fn asked(&self, key: &str) -> Option<String> {
        Some(match key {
            MIN_THREADS => self.min_threads?.to_string(),
            MAX_THREADS => self.max_threads?.to_string(),
            KEEP_ALIVE => Value::Time(self.keep_alive?).to_string(),
            PRIORITY => self.priority?.to_string(),
            QUEUE_CAPACITY => self.queue_capacity?.to_string(),
            _ => return None,
        })
    }

    fn or(&self, lower: &Self) -> Self {
        let (floor, ceiling) =
            (self.min_threads.unwrap_or(0), self.max_threads.unwrap_or(usize::MAX));
        GroupConfig {
            min_threads: self.min_threads.or(lower.min_threads.map(|min| min.min(ceiling))),
            max_threads: self.max_threads.or(lower.max_threads.map(|max| max.max(floor))),
            keep_alive: self.keep_alive.or(lower.keep_alive),
            priority: self.priority.or(lower.priority),
            queue_capacity: self.queue_capacity.or(lower.queue_capacity),
        }
    }

    fn in_force(&self) -> Result<Vec<String>, ConfigError> {
        let settings = self.builder("").resolve()?;
        let full = GroupConfig {
            min_threads: Some(settings.min_threads),
            max_threads: Some(settings.max_threads),
            keep_alive: Some(settings.keep_alive),
            priority: Some(settings.priority),
            queue_capacity: Some(settings.queue_capacity),
        };
        Ok(Self::keys().filter_map(|key| full.asked(key)).collect())
    }
}
