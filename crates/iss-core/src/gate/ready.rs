//! The jobs that have a slot, and a worker on the way. There are never more than the threshold.

use std::collections::VecDeque;

use crate::queue::Entry;

/// Two lists in step. In one list of pairs, each push would stall on its own stores.
#[derive(Default)]
pub(super) struct Ready {
    entries: VecDeque<Entry>,
    /// When each was given its slot.
    starts: VecDeque<u64>,
}

impl Ready {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline(always)]
    pub(super) fn push_back(&mut self, entry: Entry, started: u64) {
        self.entries.push_back(entry);
        self.starts.push_back(started);
    }

    /// Moves the first job into `place`, and returns when it was given its slot.
    #[inline(always)]
    pub(super) fn pop_front_into(&mut self, place: &mut Option<Entry>) -> Option<u64> {
        *place = self.entries.pop_front();
        self.starts.pop_front()
    }

    pub(super) fn pop_back(&mut self) -> Option<Entry> {
        self.starts.pop_back();
        self.entries.pop_back()
    }

    pub(super) fn remove(&mut self, wanted: impl Fn(&Entry) -> bool) -> Option<Entry> {
        let index = self.entries.iter().position(wanted)?;
        self.starts.remove(index);
        self.entries.remove(index)
    }

    pub(super) fn get_mut(&mut self, id: u64) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|entry| entry.id() == id)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Entry, u64)> {
        self.entries.iter().zip(self.starts.iter().copied())
    }
}
