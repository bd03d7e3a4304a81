//! waylay's wrappers for the runtime and the driver of CUDA 12 and 13, and for NVTX ranges.
//!
//! It links none of NVIDIA's libraries and needs none of their headers. Built as a `cdylib`, it is
//! the CUDA profiler. A tool that depends on it can hook the calls that have a meaning by the struct
//! of that name, such as [`struct@cudaMalloc`], and any other by its name alone.

#[macro_use]
mod declare;

mod counted;
mod device;
mod driver;
mod library;
mod meanings;
mod nvtx;
mod runtime;
mod types;

pub use driver::*;
pub use runtime::*;
pub use types::{Dim3, Handle};

#[cfg(test)]
mod tests;
