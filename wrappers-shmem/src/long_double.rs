//! How a `long double` passes through a wrapper, though Rust has no such type.
//!
//! On x86-64 an argument travels on the stack, as [`LongDoubleArgument`] does. A result stays in an
//! x87 register, which Rust code never touches, so the wrapper is declared to return nothing.

#[cfg(not(target_arch = "x86_64"))]
compile_error!("say how this processor passes and returns a `long double`");

/// A `long double` that is passed by value.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug)]
pub struct LongDoubleArgument(Misaligned);

/// A struct with a misaligned field is never passed in registers.
#[repr(C, packed)]
#[derive(Clone, Copy, Debug)]
struct Misaligned(u8, u64, [u8; 7]);

/// What a function that returns a `long double` is declared to return.
pub(crate) type LongDoubleResult = ();
