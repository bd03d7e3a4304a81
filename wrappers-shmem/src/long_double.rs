//! How a `long double` passes through a wrapper, though Rust has no such type.

pub use processor::LongDoubleArgument;
pub(crate) use processor::LongDoubleResult;

#[cfg(target_arch = "x86_64")]
mod processor {
    /// A `long double` that is passed by value.
    #[repr(C, align(16))]
    #[derive(Clone, Copy, Debug)]
    pub struct LongDoubleArgument(Misaligned);

    /// The argument travels on the stack, as a struct with a misaligned field does.
    #[repr(C, packed)]
    #[derive(Clone, Copy, Debug)]
    struct Misaligned(u8, u64, [u8; 7]);

    /// A result stays in an x87 register, which Rust code never touches.
    pub(crate) type LongDoubleResult = ();
}

/// Arguments and results travel in vector registers.
#[cfg(target_arch = "aarch64")]
mod processor {
    /// A `long double` that is passed by value.
    #[repr(C)]
    #[derive(Clone, Copy, Debug)]
    pub struct LongDoubleArgument(std::arch::aarch64::uint64x2_t);

    pub(crate) type LongDoubleResult = LongDoubleArgument;
}
