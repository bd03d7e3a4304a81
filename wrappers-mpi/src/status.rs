//! Statuses, whose size and layout differ between libraries.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use crate::abi::{self, Abi, Family};
use crate::handles::Datatype;
use crate::library;

/// An `MPI_Status`. It exists only behind pointers; [`read`](Self::read) gives its contents.
#[repr(C)]
#[derive(Debug)]
pub struct Status([c_int; 0]);

/// What a status says about a received message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Envelope {
    /// `MPI_SOURCE`, which [`Peer::new`](crate::Peer::new) interprets.
    pub source: c_int,
    /// `MPI_TAG`.
    pub tag: c_int,
    /// The bytes that arrived.
    pub bytes: u64,
    /// Whether the operation was cancelled, in which case the other fields mean nothing.
    pub cancelled: bool,
}

impl Status {
    /// Reads a status argument; `None` for `MPI_STATUS_IGNORE`.
    ///
    /// # Safety
    /// The pointer must be `MPI_STATUS_IGNORE` or lead to a status that a receive or probe has set.
    pub unsafe fn read(pointer: *const Self) -> Option<Envelope> {
        // SAFETY: the caller's promise.
        unsafe { Self::read_at(pointer, 0) }
    }

    /// Reads a status from an array argument; `None` for `MPI_STATUSES_IGNORE`.
    ///
    /// # Safety
    /// As for [`read`](Self::read), with the status at `index`.
    pub unsafe fn read_at(array: *const Self, index: usize) -> Option<Envelope> {
        let abi = abi::loaded().filter(|abi| !array.is_null() && array.addr() != abi.status_ignore)?;
        // SAFETY: the caller's promise.
        let it = unsafe { Filled::at(abi, array, index) };
        Some(Envelope { source: it.source(), tag: it.tag(), bytes: it.bytes(), cancelled: it.is_cancelled() })
    }
}

/// Room for a status of any library, to stand in for `MPI_STATUS_IGNORE`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct OwnStatus(MaybeUninit<[u64; 4]>);

impl OwnStatus {
    #[inline(always)]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    /// Takes the place of an argument that is ignored, and gives the status that the library will get.
    #[inline(always)]
    pub fn stand_in(&mut self, argument: &mut *mut Status) -> *const Status {
        if abi::loaded().is_some_and(|abi| argument.addr() == abi.status_ignore) {
            *argument = self.0.as_mut_ptr().cast();
        }
        *argument
    }
}

/// A status that the library has set.
#[derive(Clone, Copy)]
pub(crate) struct Filled {
    abi: &'static Abi,
    status: *const Status,
}

impl Filled {
    /// # Safety
    /// The status at `index` must stay readable, and the library must have set the fields that are used.
    #[inline(always)]
    pub unsafe fn at(abi: &'static Abi, array: *const Status, index: usize) -> Self {
        Self { abi, status: array.wrapping_byte_add(index * abi.status_size) }
    }

    #[inline(always)]
    pub fn source(self) -> c_int {
        self.field(self.abi.status_source)
    }

    #[inline(always)]
    pub fn tag(self) -> c_int {
        self.field(self.abi.status_source + 4)
    }

    pub fn error(self) -> c_int {
        self.field(self.abi.status_source + 8)
    }

    #[inline(always)]
    pub fn bytes(self) -> u64 {
        match self.abi.family {
            Family::OpenMpi => self.field(16),
            // The second word has the high bits, above the bit that says "cancelled".
            Family::Mpich => u64::from(self.field::<u32>(4) >> 1) << 32 | u64::from(self.field::<u32>(0)),
            Family::Standard => self.ask_bytes(),
        }
    }

    pub fn is_cancelled(self) -> bool {
        match self.abi.family {
            Family::OpenMpi => self.field::<c_int>(12) != 0,
            Family::Mpich => self.field::<c_int>(4) & 1 != 0,
            Family::Standard => library::test_cancelled(self.status).is_some_and(|flag| flag != 0),
        }
    }

    /// The standard ABI leaves the rest of a status to each library.
    #[inline(never)]
    fn ask_bytes(self) -> u64 {
        library::get_elements(self.status, Datatype(self.abi.handles.byte))
            .map_or(0, |bytes| bytes.max(0) as u64)
    }

    #[inline(always)]
    fn field<T>(self, offset: usize) -> T {
        // SAFETY: the promise made to `at`. A status from Fortran is aligned only as its integers are.
        unsafe { self.status.byte_add(offset).cast::<T>().read_unaligned() }
    }
}
