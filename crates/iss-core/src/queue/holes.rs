//! Counting the gaps that cancelled jobs leave in a lane.

/// A Fenwick tree over a fixed range of places.
#[derive(Default)]
pub(super) struct Holes {
    tree: Vec<u32>,
    /// A bit for each place.
    marks: Vec<u64>,
    count: usize,
}

impl Holes {
    pub(super) fn covering(places: usize) -> Self {
        Self { tree: vec![0; places], marks: vec![0; places.div_ceil(64)], count: 0 }
    }

    pub(super) fn covers(&self, place: usize) -> bool {
        place < self.tree.len()
    }

    pub(super) fn contains(&self, place: usize) -> bool {
        self.marks.get(place / 64).is_some_and(|marks| marks >> (place % 64) & 1 == 1)
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    pub(super) fn insert(&mut self, place: usize) {
        self.count += 1;
        self.add(place, 1);
    }

    pub(super) fn remove(&mut self, place: usize) {
        self.count -= 1;
        self.add(place, -1);
    }

    pub(super) fn before(&self, place: usize) -> usize {
        let mut end = place.min(self.tree.len());
        let mut sum = 0;
        while end > 0 {
            sum += self.tree[end - 1] as usize;
            end &= end - 1;
        }
        sum
    }

    fn add(&mut self, mut place: usize, change: i32) {
        self.marks[place / 64] ^= 1 << (place % 64);
        while let Some(node) = self.tree.get_mut(place) {
            *node = node.wrapping_add_signed(change);
            place |= place + 1;
        }
    }
}
