//! The one queue: strictly first in, first out within a priority, with positions and removal.

mod entry;
mod holes;
mod lane;
mod work;

use std::collections::{BTreeSet, HashMap};

pub(crate) use entry::{Entry, Options, WaitLimits, Work};
use lane::Lane;
pub(crate) use work::{Caller, Detached, Submitted};

/// Which waiting jobs go first. Lower priorities wait for as long as a higher one has jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Priority {
    /// Ahead of all others.
    High,
    /// The default.
    #[default]
    Normal,
    /// Behind all others.
    Low,
}

#[derive(Default)]
pub(crate) struct Queue {
    lanes: [Lane; 3],
    /// The number of entries in the lanes.
    in_line: usize,
    /// Of those, the ones that need no worker.
    callers: usize,
    /// Accepted jobs that may not start yet, by id: their time has not come, or their key is busy.
    held: HashMap<u64, Entry>,
    /// The tickets of jobs in line that were held, by id.
    tickets: HashMap<u64, u64>,
    /// When jobs in line expire, with their ids.
    deadlines: BTreeSet<(u64, u64)>,
}

impl Queue {
    /// What counts against the capacity.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.in_line + self.held.len()
    }

    #[inline]
    pub(crate) fn in_line(&self) -> usize {
        self.in_line
    }

    /// How many jobs a new one of this priority would have ahead of it.
    #[inline]
    pub(crate) fn ahead_of(&self, priority: Priority) -> usize {
        match self.in_line {
            0 => 0,
            _ => self.lanes[..=priority as usize].iter().map(Lane::len).sum(),
        }
    }

    #[inline]
    pub(crate) fn front(&self) -> Option<&Entry> {
        if self.in_line == 0 { None } else { self.fronts().next() }
    }

    #[inline]
    pub(crate) fn head_is_caller(&self) -> bool {
        self.callers > 0 && self.front().is_some_and(|head| !head.needs_worker())
    }

    /// The longest-waiting job of each priority.
    #[inline]
    pub(crate) fn fronts(&self) -> impl Iterator<Item = &Entry> {
        self.lanes.iter().filter_map(Lane::front)
    }

    /// The jobs in line in the order in which they will start, then those held.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.lanes.iter().flat_map(Lane::iter).chain(self.held.values())
    }

    pub(crate) fn in_line_ids(&self, wanted: fn(&Entry) -> bool) -> Vec<u64> {
        self.iter().take(self.in_line).filter(|entry| wanted(entry)).map(Entry::id).collect()
    }

    #[inline(always)]
    pub(crate) fn push_back(&mut self, entry: Entry) {
        self.index(&entry);
        self.lanes[entry.priority() as usize].push_back(entry);
    }

    /// Undoes `pop_front`.
    pub(crate) fn push_front(&mut self, entry: Entry) {
        self.index(&entry);
        self.lanes[entry.priority() as usize].push_front(entry);
    }

    #[inline(always)]
    pub(crate) fn pop_front(&mut self) -> Option<Entry> {
        let entry = self.lanes.iter_mut().find(|lane| !lane.is_empty())?.pop_front()?;
        self.unindex(&entry);
        Some(entry)
    }

    pub(crate) fn hold(&mut self, mut entry: Entry) {
        let id = entry.ticket();
        if let Some(options) = entry.work.options_mut() {
            options.held_as = Some(id);
        }
        self.held.insert(id, entry);
    }

    pub(crate) fn held(&self, id: u64) -> Option<&Entry> {
        self.held.get(&id)
    }

    pub(crate) fn take_held(&mut self, id: u64) -> Option<Entry> {
        let entry = self.held.remove(&id)?;
        shrink(&mut self.held);
        Some(entry)
    }

    /// A job in line, and its position.
    pub(crate) fn find(&self, id: u64) -> Option<(&Entry, usize)> {
        self.search(id, Lane::find)
    }

    pub(crate) fn position(&self, id: u64) -> Option<usize> {
        Some(self.search(id, |lane, ticket| Some(((), lane.position(ticket)?)))?.1)
    }

    fn search<'a, T>(
        &'a self,
        id: u64,
        find: impl Fn(&'a Lane, u64) -> Option<(T, usize)>,
    ) -> Option<(T, usize)> {
        let ticket = self.ticket_of(id);
        let mut ahead = 0;
        for lane in &self.lanes {
            if let Some((found, position)) = find(lane, ticket) {
                return Some((found, ahead + position));
            }
            ahead += lane.len();
        }
        None
    }

    pub(crate) fn remove(&mut self, id: u64) -> Option<Entry> {
        let ticket = self.ticket_of(id);
        let Some(entry) = self.lanes.iter_mut().find_map(|lane| lane.remove(ticket)) else {
            return self.take_held(id);
        };
        self.unindex(&entry);
        Some(entry)
    }

    pub(crate) fn take_all(&mut self) -> Vec<Entry> {
        let mut all: Vec<_> = std::iter::from_fn(|| self.pop_front()).collect();
        all.extend(std::mem::take(&mut self.held).into_values());
        all
    }

    #[inline]
    pub(crate) fn next_deadline(&self) -> Option<u64> {
        if self.deadlines.is_empty() { None } else { self.deadlines.first().map(|&(due, _)| due) }
    }

    pub(crate) fn pop_expired(&mut self, now: u64) -> Option<Entry> {
        let &(_, id) = self.deadlines.first().filter(|&&(due, _)| due <= now)?;
        self.remove(id)
    }

    fn ticket_of(&self, id: u64) -> u64 {
        self.tickets.get(&id).copied().unwrap_or(id)
    }

    #[inline(always)]
    fn index(&mut self, entry: &Entry) {
        self.in_line += 1;
        self.callers += usize::from(!entry.needs_worker());
        if let Some(options) = entry.options() {
            self.index_options(options, entry.ticket());
        }
    }

    fn index_options(&mut self, options: &Options, ticket: u64) {
        self.deadlines.extend(options.due.map(|due| (due, options.held_as.unwrap_or(ticket))));
        self.tickets.extend(options.held_as.map(|id| (id, ticket)));
    }

    #[inline(always)]
    fn unindex(&mut self, entry: &Entry) {
        self.in_line -= 1;
        self.callers -= usize::from(!entry.needs_worker());
        if let Some(options) = entry.options() {
            self.unindex_options(options, entry.ticket());
        }
    }

    fn unindex_options(&mut self, options: &Options, ticket: u64) {
        if let Some(due) = options.due {
            self.deadlines.remove(&(due, options.held_as.unwrap_or(ticket)));
        }
        if let Some(id) = options.held_as {
            self.tickets.remove(&id);
            shrink(&mut self.tickets);
        }
    }
}

/// Gives back the memory of a burst.
fn shrink<V>(map: &mut HashMap<u64, V>) {
    if map.capacity() > 64 + 8 * map.len() {
        map.shrink_to(2 * map.len());
    }
}
