//! Finds the range that holds an address, with no lock and no write to shared memory.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize, fence};

/// A range and what belongs to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry<T> {
    pub start: usize,
    /// 0 once the range is removed. The entry stays as a gap, so that removing moves nothing.
    pub length: usize,
    pub value: T,
}

/// Disjoint ranges, which any thread may read while another changes them.
///
/// A reader searches the sorted entries, and tries again if `version` shows that a writer was at
/// work. Arrays that are outgrown stay allocated, since a reader may still be in one; together
/// they are smaller than the current one.
pub(crate) struct Ranges<T> {
    /// Odd during a change.
    version: AtomicUsize,
    /// Stored after `entries`, and loaded before, so it never exceeds that array's capacity.
    count: AtomicUsize,
    entries: AtomicPtr<Entry<T>>,
    storage: Mutex<Vec<Entry<T>>>,
}

impl<T: Copy> Ranges<T> {
    pub const fn new() -> Self {
        Self {
            version: AtomicUsize::new(0),
            count: AtomicUsize::new(0),
            entries: AtomicPtr::new(NonNull::dangling().as_ptr()),
            storage: Mutex::new(Vec::new()),
        }
    }

    #[inline(always)]
    pub fn find(&self, address: usize) -> Option<Entry<T>> {
        loop {
            let version = self.version.load(Acquire);
            let mut count = self.count.load(Acquire);
            if count == 0 {
                return None;
            }
            let mut entry = self.entries.load(Acquire).cast_const();
            // SAFETY: the search stays within `count` entries, which are never freed. What it reads
            // is taken for an entry only once it is known not to be torn.
            unsafe {
                while count > 1 {
                    let middle = entry.add(count / 2);
                    if (&raw const (*middle).start).read_volatile() <= address {
                        // Programs repeat their accesses, so a branch beats a chain of conditional
                        // moves. This keeps the compiler from making one.
                        std::hint::black_box(());
                        entry = middle;
                    }
                    count -= count / 2;
                }
                let start = (&raw const (*entry).start).read_volatile();
                let length = (&raw const (*entry).length).read_volatile();
                let value = (&raw const (*entry).value).cast::<MaybeUninit<T>>().read();
                fence(Acquire);
                if version.is_multiple_of(2) && self.version.load(Relaxed) == version {
                    let holds = address.wrapping_sub(start) < length;
                    return holds.then(|| Entry { start, length, value: value.assume_init() });
                }
            }
        }
    }

    /// Adds a range that is not empty, in place of any that begin inside it.
    pub fn insert(&self, range: Range<usize>, value: T) {
        let new = Entry { start: range.start, length: range.len(), value };
        self.change(|entries| {
            if entries.len() == entries.capacity() {
                make_room(entries);
            }
            let after = entries.partition_point(|entry| entry.start < range.end);
            match entries[..after].split_last_mut() {
                Some((last, earlier)) if last.length == 0 || last.start >= new.start => {
                    *last = new;
                    let covered = earlier.iter_mut().rev().take_while(|entry| entry.start > new.start);
                    covered.for_each(|entry| (entry.start, entry.length) = (new.start, 0));
                }
                _ => match entries[after..].iter().position(|entry| entry.length == 0) {
                    Some(gap) => {
                        entries.copy_within(after..after + gap, after + 1);
                        entries[after] = new;
                    }
                    None => entries.insert(after, new),
                },
            }
        });
    }

    /// Removes the range that begins at `start`.
    pub fn remove(&self, start: usize) -> Option<Entry<T>> {
        self.change(|entries| {
            let after = entries.partition_point(|entry| entry.start <= start);
            let entry =
                entries[..after].last_mut().filter(|entry| entry.start == start && entry.length > 0)?;
            Some(std::mem::replace(entry, Entry { length: 0, ..*entry }))
        })
    }

    pub fn all(&self) -> Vec<Entry<T>> {
        super::lock(&self.storage).iter().copied().filter(|entry| entry.length > 0).collect()
    }

    /// `work` must not make the vector reallocate.
    fn change<R>(&self, work: impl FnOnce(&mut Vec<Entry<T>>) -> R) -> R {
        let mut entries = super::lock(&self.storage);
        self.version.fetch_add(1, Relaxed);
        fence(Release);
        let result = work(&mut entries);
        self.entries.store(entries.as_mut_ptr(), Release);
        self.count.store(entries.len(), Release);
        self.version.fetch_add(1, Release);
        result
    }
}

/// Closes the gaps, and moves to a larger array unless that freed half of this one.
fn make_room<T: Copy>(entries: &mut Vec<Entry<T>>) {
    entries.retain(|entry| entry.length > 0);
    if entries.len() * 2 >= entries.capacity() {
        let mut larger = Vec::with_capacity((entries.capacity() * 2).max(8));
        larger.extend_from_slice(entries);
        std::mem::replace(entries, larger).leak();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::with_cases(64) })]

        /// Each step frees the range that it hits, or else allocates as much of its own as is free.
        #[test]
        fn agrees_with_a_map_of_every_address(steps in prop::collection::vec((0..96_usize, 1..24_usize), 0..200)) {
            let (ranges, mut owners) = (Ranges::new(), [None::<Entry<usize>>; 128]);
            for (value, (start, length)) in steps.into_iter().enumerate() {
                if let Some(hit) = owners[start] {
                    prop_assert_eq!(ranges.remove(hit.start), Some(hit));
                    prop_assert_eq!(ranges.remove(hit.start), None);
                    owners[hit.start..][..hit.length].fill(None);
                } else {
                    let length = owners[start..][..length].iter().take_while(|it| it.is_none()).count();
                    ranges.insert(start..start + length, value);
                    owners[start..][..length].fill(Some(Entry { start, length, value }));
                }
                for (address, owner) in owners.iter().enumerate() {
                    prop_assert_eq!(ranges.find(address), *owner);
                }
            }
        }
    }

    #[test]
    fn memory_follows_the_live_ranges() {
        let ranges = Ranges::new();
        for start in 1..10_000 {
            ranges.insert(start..start + 1, ());
            ranges.remove(start.saturating_sub(3));
        }
        assert_eq!(ranges.all().len(), 3);
        assert!(ranges.storage.lock().unwrap().capacity() <= 16);
    }

    #[test]
    fn a_reader_never_loses_a_range_that_a_writer_moves() {
        let (ranges, done) = (Ranges::new(), AtomicBool::new(false));
        ranges.insert(5000..5010, 5000);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                (0..2000).rev().for_each(|start| ranges.insert(start..start + 1, start));
                done.store(true, Relaxed);
            });
            while !done.load(Relaxed) {
                assert_eq!(ranges.find(5005), Some(Entry { start: 5000, length: 10, value: 5000 }));
            }
        });
    }
}
