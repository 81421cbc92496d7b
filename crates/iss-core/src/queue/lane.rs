//! The waiting jobs of one priority, in the order of their tickets.
//!
//! Taking a job from the middle leaves a hole, which keeps the others where they are. Holes are
//! swept out once they outnumber the jobs, so every operation costs amortised O(log n) at most,
//! and one that meets no hole pays nothing for them.

use std::collections::VecDeque;

use super::Entry;
use super::holes::Holes;

/// An emptied lane keeps room for this many jobs and gives the rest back.
const KEPT_CAPACITY: usize = 1024;

enum Place {
    Taken(Entry),
    Hole { ticket: u64 },
}

impl Place {
    fn ticket(&self) -> u64 {
        match self {
            Self::Taken(entry) => entry.ticket(),
            Self::Hole { ticket } => *ticket,
        }
    }

    fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Taken(entry) => Some(entry),
            Self::Hole { .. } => None,
        }
    }

    fn into_entry(self) -> Option<Entry> {
        match self {
            Self::Taken(entry) => Some(entry),
            Self::Hole { .. } => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Lane {
    /// The first is never a hole.
    places: VecDeque<Place>,
    holes: Holes,
    /// The number that `holes` knows the first place by.
    offset: usize,
}

impl Lane {
    pub(super) fn len(&self) -> usize {
        self.places.len() - self.holes.count()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    #[inline]
    pub(super) fn front(&self) -> Option<&Entry> {
        self.places.front()?.entry()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.places.iter().filter_map(Place::entry)
    }

    #[inline(always)]
    pub(super) fn push_back(&mut self, entry: Entry) {
        if self.places.len() == self.places.capacity() {
            // Doubling could leave half of a long queue's memory unused.
            self.places.reserve_exact(self.places.len() / 8 + 16);
        }
        self.places.push_back(Place::Taken(entry));
    }

    /// Puts back an entry that is older than all the others.
    pub(super) fn push_front(&mut self, entry: Entry) {
        match self.offset.checked_sub(1) {
            Some(offset) => self.offset = offset,
            None if self.holes.count() > 0 => self.sweep(),
            None => {}
        }
        self.places.push_front(Place::Taken(entry));
    }

    #[inline(always)]
    pub(super) fn pop_front(&mut self) -> Option<Entry> {
        let entry = self.places.pop_front()?.into_entry();
        self.offset = self.offset.saturating_add(1);
        if self.holes.count() > 0 || self.places.is_empty() {
            self.tidy_front();
        }
        entry
    }

    #[inline(never)]
    fn tidy_front(&mut self) {
        while let Some(Place::Hole { .. }) = self.places.front() {
            self.places.pop_front();
            self.holes.remove(self.offset);
            self.offset += 1;
        }
        if self.places.is_empty() && self.places.capacity() > KEPT_CAPACITY {
            *self = Self::default();
        }
    }

    /// As `find`, without fetching the entry from memory: the tree of holes is far smaller.
    pub(super) fn position(&self, ticket: u64) -> Option<usize> {
        self.ahead_of(self.index_of(ticket)?)
    }

    fn ahead_of(&self, index: usize) -> Option<usize> {
        let place = self.offset.saturating_add(index);
        (!self.holes.contains(place)).then(|| index - self.holes.before(place))
    }

    /// The entry with this ticket, and how many are ahead of it.
    pub(super) fn find(&self, ticket: u64) -> Option<(&Entry, usize)> {
        let index = self.index_of(ticket)?;
        Some((self.places[index].entry()?, self.ahead_of(index)?))
    }

    pub(super) fn remove(&mut self, ticket: u64) -> Option<Entry> {
        let mut index = self.index_of(ticket)?;
        self.places[index].entry()?;
        if index == 0 {
            return self.pop_front();
        }
        if self.holes.count() > self.len() || !self.holes.covers(self.offset.saturating_add(index))
        {
            self.sweep();
            self.holes = Holes::covering(2 * self.places.len());
            index = self.index_of(ticket)?;
        }
        self.holes.insert(self.offset + index);
        std::mem::replace(&mut self.places[index], Place::Hole { ticket }).into_entry()
    }

    fn index_of(&self, ticket: u64) -> Option<usize> {
        // Tickets rise by at least one a place, so each end bounds the index. With no gaps in the
        // tickets the two bounds meet, and there is nothing to search.
        let last = self.places.len().checked_sub(1)?;
        let after_first = ticket.checked_sub(self.places[0].ticket())?;
        let before_last = self.places[last].ticket().checked_sub(ticket)?;
        if after_first + before_last == last as u64 {
            return Some(after_first as usize);
        }
        let mut low = (last as u64).saturating_sub(before_last) as usize;
        let mut high = after_first.min(last as u64) as usize;
        while low < high {
            let middle = low.midpoint(high);
            if self.places[middle].ticket() < ticket {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        (self.places[low].ticket() == ticket).then_some(low)
    }

    fn sweep(&mut self) {
        if self.holes.count() > 0 {
            self.places.retain(|place| place.entry().is_some());
            self.places.shrink_to(2 * self.places.len());
        }
        self.holes = Holes::default();
        self.offset = 0;
    }
}
