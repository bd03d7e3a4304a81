//! The sizes of datatypes.

use std::ffi::c_void;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::{self, Abi};
use crate::handles::{Datatype, scatter};
use crate::library;

const SLOT_BITS: u32 = 9;
const SIZE_BITS: u32 = 16;

/// In place of a size: the handle is that of a derived datatype. It may be freed and given to
/// another at any time, even unseen, so its size is never kept.
const DERIVED: u64 = (1 << SIZE_BITS) - 1;

/// A handle and its size in each word, so that threads need no lock. A collision only evicts.
static KNOWN: [AtomicU64; 1 << SLOT_BITS] = [const { AtomicU64::new(0) }; _];

impl Datatype {
    /// The bytes of data in one element, without gaps.
    pub fn size(self) -> Option<u64> {
        abi::loaded().filter(|_| !self.is_null()).map(|abi| self.bytes(abi, 1))
    }

    /// The bytes in `count` elements. With no elements, the datatype need not be valid.
    #[inline(always)]
    pub(crate) fn bytes(self, abi: &Abi, count: i64) -> u64 {
        if count <= 0 {
            return 0;
        }
        let key = self.key(abi);
        let slot = &KNOWN[(scatter(key) >> (u64::BITS - SLOT_BITS)) as usize];
        let known = slot.load(Relaxed);
        let is_known = known >> SIZE_BITS == key as u64;
        let size = if is_known && known & DERIVED != DERIVED {
            known & DERIVED
        } else {
            Self(key).ask(abi, (!is_known).then_some(slot))
        };
        size.wrapping_mul(count as u64)
    }

    #[cold]
    #[inline(never)]
    fn ask(self, abi: &Abi, slot: Option<&AtomicU64>) -> u64 {
        if self.0 == abi.handles.datatype_null {
            return 0;
        }
        let size = library::type_size(self).and_then(|size| size.try_into().ok()).unwrap_or(0);
        if let Some(slot) = slot {
            // Where large-count types exist, asking about one in the old way is an error.
            let combiner = library::large_type_envelope(self).map(|envelope| envelope.4);
            let combiner = combiner.or_else(|| library::type_envelope(self).map(|envelope| envelope.3));
            let kept = if combiner == Some(abi.combiner_named) { DERIVED.min(size) } else { DERIVED };
            slot.store((self.0 as u64) << SIZE_BITS | kept, Relaxed);
        }
        size
    }
}

/// Whether a buffer argument is `MPI_IN_PLACE`.
pub fn is_in_place(buffer: *const c_void) -> bool {
    abi::loaded().is_some_and(|abi| buffer.addr() == abi.in_place)
}
