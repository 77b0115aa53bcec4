//! A table whose entries keep their place, and whose memory follows their number.
//!
//! It is made of small pages, each freed with its last entry. Nothing is ever moved, so no call takes
//! long however large the table has been. Removing touches only a page's bitmap: the entries
//! themselves are many and cold when it matters.

const PAGE: usize = u64::BITS as usize;
/// The first pages stay when they are empty, so that ordinary traffic does not allocate.
const KEPT_PAGES: usize = 64;

pub(super) struct Places<T> {
    pages: Vec<Page<T>>,
    /// Each page that is not full, once, and perhaps some that are gone.
    with_room: Vec<u32>,
}

struct Page<T> {
    /// Bit `n` says that entry `n` is present.
    used: u64,
    entries: Option<Box<[T; PAGE]>>,
}

/// Whether a table is so empty that its memory should go back. It has then lost seven eighths of its
/// entries since it last changed size, which pays for the work.
pub(super) fn is_sparse(len: usize, capacity: usize) -> bool {
    capacity > 8 * len.max(256)
}

impl<T> Default for Places<T> {
    fn default() -> Self {
        let (pages, with_room) = Default::default();
        Self { pages, with_room }
    }
}

impl<T: Copy> Places<T> {
    /// Adds an entry, and returns its place.
    #[inline]
    pub(super) fn insert(&mut self, entry: T) -> u32 {
        if let Some(&number) = self.with_room.last()
            && let Some(page) = self.pages.get_mut(number as usize)
            && let Some(entries) = &mut page.entries
        {
            let index = page.used.trailing_ones() as usize % PAGE;
            entries[index] = entry;
            page.used |= 1 << index;
            if page.used == u64::MAX {
                self.with_room.pop();
            }
            return number * PAGE as u32 + index as u32;
        }
        self.insert_on_new_page(entry)
    }

    #[cold]
    fn insert_on_new_page(&mut self, entry: T) -> u32 {
        let end = self.pages.len();
        while (self.with_room.pop_if(|number| *number as usize >= end)).is_some() {}
        let number = self.with_room.last().copied().unwrap_or_else(|| {
            assert!(end < u32::MAX as usize / PAGE, "a P has under 2^32 tasks");
            let (used, entries) = (0, None);
            self.pages.push(Page { used, entries });
            self.with_room.push(end as u32);
            end as u32
        });
        let page = &mut self.pages[number as usize];
        page.entries.get_or_insert_with(|| Box::new([entry; PAGE]));
        self.insert(entry)
    }

    /// Takes out the entry that is at `place`.
    #[inline]
    pub(super) fn remove(&mut self, place: u32) {
        let number = place as usize / PAGE;
        let page = &mut self.pages[number];
        if page.used == u64::MAX {
            self.with_room.push(number as u32);
        }
        page.used &= !(1 << (place as usize % PAGE));
        if page.used == 0 && number >= KEPT_PAGES {
            self.free_page(number);
        }
    }

    #[cold]
    fn free_page(&mut self, number: usize) {
        self.pages[number].entries = None;
        while (self.pages.pop_if(|page| page.entries.is_none())).is_some() {}
        let end = self.pages.len();
        if is_sparse(end, self.pages.capacity()) {
            self.pages.shrink_to_fit();
            self.with_room.retain(|&number| (number as usize) < end);
            self.with_room.shrink_to_fit();
        }
    }

    /// How many pages there are.
    pub(super) fn pages(&self) -> usize {
        self.pages.len()
    }

    /// The entries on up to `count` pages, from number `first`.
    pub(super) fn on_pages(&self, first: usize, count: usize) -> impl Iterator<Item = T> {
        let pages = self.pages.iter().skip(first).take(count);
        pages.flat_map(|page| {
            let entries = page.entries.iter().flat_map(|all| all.iter().enumerate());
            entries.filter_map(|(index, &entry)| (page.used >> index & 1 == 1).then_some(entry))
        })
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn it_holds_just_what_was_put_in_and_shrinks_when_emptied() {
        let mut random = SmallRng::seed_from_u64(1);
        let (mut places, mut held, mut ids) = (Places::default(), Vec::new(), 0..);
        for target in [9000, 10, 7000, 6000, 140_000, 3, 20_000, 0, 5000, 0] {
            while held.len() != target {
                if held.is_empty() || (held.len() < target) == random.random_ratio(9, 10) {
                    let id = ids.next().unwrap();
                    held.push((id, places.insert(id)));
                } else {
                    places.remove(held.swap_remove(random.random_range(..held.len())).1);
                }
            }
            let mut found = Vec::from_iter(places.on_pages(0, usize::MAX));
            found.sort_unstable();
            held.sort_unstable();
            assert!(found.iter().eq(held.iter().map(|(id, _)| id)));
        }
        assert_eq!(places.pages(), KEPT_PAGES);
        assert!(!is_sparse(KEPT_PAGES, places.pages.capacity()));
    }
}
