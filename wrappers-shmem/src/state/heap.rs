//! The blocks of the symmetric heap, and names for addresses that all PEs agree on.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use waylay::Site;

use super::ranges::Ranges;

#[derive(Clone, Copy)]
struct Block {
    site: Site,
    displacement: u64,
}

static BLOCKS: Ranges<Block> = Ranges::new();
static IN_USE: AtomicU64 = AtomicU64::new(0);

/// All PEs allocate the same sizes in the same order, but may get different addresses. So blocks
/// are numbered as if laid end to end, beyond any static data.
static NEXT_DISPLACEMENT: AtomicU64 = AtomicU64::new(1 << 40);

/// Adds a block that is not empty, and gives the bytes then in use.
pub(crate) fn add(start: usize, size: usize, site: Site) -> u64 {
    let displacement = NEXT_DISPLACEMENT.fetch_add(size as u64, Relaxed);
    waylay::unobserved(|| BLOCKS.insert(start..start.saturating_add(size), Block { site, displacement }));
    IN_USE.fetch_add(size as u64, Relaxed).wrapping_add(size as u64)
}

pub(crate) fn remove(start: usize) {
    if let Some(block) = BLOCKS.remove(start) {
        IN_USE.fetch_sub(block.length as u64, Relaxed);
    }
}

/// Where the block that holds an address was allocated. `None` for static data.
#[inline(always)]
pub(crate) fn site(address: usize) -> Option<Site> {
    BLOCKS.find(address).map(|block| block.value.site)
}

/// The number that every PE gives to the variable at this address.
pub(crate) fn displacement(address: usize) -> u64 {
    static EXECUTABLE: std::sync::OnceLock<u64> = std::sync::OnceLock::new();
    match BLOCKS.find(address) {
        Some(block) => block.value.displacement.wrapping_add((address - block.start) as u64),
        None => {
            // Static data moves with the executable, whose program headers are at its start.
            // SAFETY: no preconditions.
            let start = || waylay::unobserved(|| unsafe { libc::getauxval(libc::AT_PHDR) });
            (address as u64).wrapping_sub(*EXECUTABLE.get_or_init(start))
        }
    }
}
