//! Handles, which are pointers in some libraries and 32-bit numbers in others.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::abi::{self, Abi};

/// Reads element `index` of an array of handles, whose bits are those of `mask`.
///
/// # Safety
/// The element must be readable.
#[inline(always)]
unsafe fn read(array: *const usize, index: usize, mask: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { if mask == usize::MAX { *array.add(index) } else { *array.cast::<u32>().add(index) as usize } }
}

macro_rules! handles {
    ($($name:ident = $c_name:literal, $null:ident, |$abi:pat_param| $mask:expr;)*) => {$(
        #[doc = concat!("An `", $c_name, "`.")]
        ///
        /// In memory a handle may be smaller than this type, so never dereference a pointer to
        /// one: use [`read`](Self::read) or [`read_at`](Self::read_at).
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name(pub(crate) usize);

        impl $name {
            #[inline(always)]
            fn mask($abi: &Abi) -> usize {
                $mask
            }

            /// The handle without the garbage that an argument may have beside it.
            #[inline(always)]
            pub(crate) fn key(self, abi: &Abi) -> usize {
                self.0 & Self::mask(abi)
            }

            /// # Safety
            /// The element must be readable.
            #[inline(always)]
            pub(crate) unsafe fn load(abi: &Abi, array: *const Self, index: usize) -> Self {
                // SAFETY: the caller's promise.
                Self(unsafe { read(array.cast(), index, Self::mask(abi)) })
            }

            /// The handle as a number, which no other live object of its kind has, requests apart.
            pub fn bits(self) -> u64 {
                abi::loaded().map_or(self.0, |abi| self.key(abi)) as u64
            }

            /// Whether it is the null handle.
            pub fn is_null(self) -> bool {
                abi::loaded().is_some_and(|abi| [0, abi.handles.$null].contains(&self.key(abi)))
            }

            /// Reads a handle through a pointer argument; `None` if the pointer is null.
            ///
            /// # Safety
            /// The pointer must be null or lead to a handle.
            pub unsafe fn read(pointer: *const Self) -> Option<Self> {
                // SAFETY: the caller's promise.
                unsafe { Self::read_at(pointer, 0) }
            }

            /// Reads a handle from an array argument; `None` if the array is null.
            ///
            /// # Safety
            /// The array must be null or have more than `index` handles.
            #[inline]
            pub unsafe fn read_at(array: *const Self, index: usize) -> Option<Self> {
                let abi = abi::loaded().filter(|_| !array.is_null())?;
                // SAFETY: the caller's promise.
                Some(unsafe { Self::load(abi, array, index) })
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.bits() == other.bits()
            }
        }

        impl Eq for $name {}

        impl Hash for $name {
            fn hash<H: Hasher>(&self, hasher: &mut H) {
                self.bits().hash(hasher);
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:#x}", self.bits())
            }
        }
    )*};
}

handles! {
    Comm = "MPI_Comm", comm_null, |abi| abi.handle_mask;
    Datatype = "MPI_Datatype", datatype_null, |abi| abi.handle_mask;
    Errhandler = "MPI_Errhandler", errhandler_null, |abi| abi.handle_mask;
    // A pointer even in MPICH.
    File = "MPI_File", file_null, |_| usize::MAX;
    Group = "MPI_Group", group_null, |abi| abi.handle_mask;
    Info = "MPI_Info", info_null, |abi| abi.handle_mask;
    Message = "MPI_Message", message_null, |abi| abi.handle_mask;
    Op = "MPI_Op", op_null, |abi| abi.handle_mask;
    Request = "MPI_Request", request_null, |abi| abi.handle_mask;
    Session = "MPI_Session", session_null, |abi| abi.handle_mask;
    Win = "MPI_Win", win_null, |abi| abi.handle_mask;
}

/// Spreads handles, which are aligned addresses or small numbers, over the high bits of a word.
#[inline(always)]
pub(crate) fn scatter(key: usize) -> u64 {
    (key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
