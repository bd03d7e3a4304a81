//! waylay's wrappers for the runtime and the driver of CUDA 12 and 13, and for NVTX ranges.
//!
//! It links none of NVIDIA's libraries and needs none of their headers. Built as a `cdylib`, it is
//! the CUDA profiler. A tool that depends on it can hook the calls that have a meaning by the struct
//! of that name, such as [`struct@cudaMalloc`], and any other by its name alone.
//!
//! The runtime does its work through the driver, and nvcc links it statically, where it cannot be
//! seen. So a hook on the driver's function serves every program:
//!
//! ```
//! use waylay::tool::{Error, Hooks, Tool};
//! use waylay::{Metric, Site};
//! use waylay_cuda::cuLaunchKernel;
//!
//! static RAGGED: Metric<Site> = Metric::sum("warps", "launches with idle threads");
//!
//! struct Warps;
//!
//! impl Tool for Warps {
//!     const NAME: &str = "warps";
//!     const DESCRIPTION: &str = "Finds blocks that do not fill their last warp";
//!     type Options = ();
//!
//!     fn new((): ()) -> Result<Self, Error> {
//!         Ok(Self)
//!     }
//!
//!     fn attach(&'static self, hooks: &mut Hooks) {
//!         hooks.after::<cuLaunchKernel>(|launch, outcome| {
//!             if outcome.result == 0 && launch.block_x * launch.block_y * launch.block_z % 32 != 0 {
//!                 RAGGED.record(&launch.site(), 1);
//!             }
//!         });
//!     }
//! }
//!
//! waylay::register_tool!(Warps);
//! ```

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
