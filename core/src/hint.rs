//! Tells the compiler which way a branch goes, so that the hot path is straight code.

/// `std::hint::cold_path` is newer than the oldest Rust that builds waylay.
#[cold]
#[inline(always)]
pub(crate) fn cold_path() {}

#[inline(always)]
pub(crate) fn unlikely(condition: bool) -> bool {
    if condition {
        cold_path();
    }
    condition
}

#[inline(always)]
pub(crate) fn likely(condition: bool) -> bool {
    !unlikely(!condition)
}
