//! Tools: code of your own that runs around wrapped calls, and stacks with other tools.
//!
//! ```
//! use std::ffi::{c_uint, c_ulong};
//! use waylay::tool::{Error, Hooks, Options, Tool};
//! use waylay::{Metric, Site, intercept};
//!
//! #[intercept(lib = "libz")]
//! unsafe extern "C" {
//!     pub fn crc32(crc: c_ulong, buf: *const u8, len: c_uint) -> c_ulong;
//! }
//!
//! #[derive(Options)]
//! struct Tiny {
//!     /// Buffers shorter than this many bytes are tiny
//!     #[option(default = "64")]
//!     below: c_uint,
//! }
//!
//! static TINY_CALLS: Metric<Site> = Metric::sum("tiny", "tiny checksums");
//!
//! impl Tool for Tiny {
//!     const NAME: &str = "tiny";
//!     const DESCRIPTION: &str = "Finds checksums of tiny buffers";
//!     type Options = Self;
//!
//!     fn new(options: Self) -> Result<Self, Error> {
//!         Ok(options)
//!     }
//!
//!     fn attach(&'static self, hooks: &mut Hooks) {
//!         hooks.before::<crc32>(|args| {
//!             if args.len < self.below {
//!                 TINY_CALLS.record(&args.site(), 1);
//!             }
//!         });
//!     }
//! }
//!
//! waylay::register_tool!(Tiny);
//! ```
//!
//! Run it with `waylay run --preload libtiny.so --tool tiny:below=16 -- program`.

mod arguments;
mod guard;
mod hooks;
pub(crate) mod options;
pub(crate) mod registry;

pub use arguments::{AnyCall, AnyResult, Args, Outcome, Value};
pub use hooks::Flow::{Proceed, Skip};
pub use hooks::{Flow, Hooks};
pub use options::{Glob, Options, Ranks};
pub use waylay_macros::Options;

/// Why a tool cannot run with the options that it was given.
pub type Error = Box<dyn std::error::Error>;

/// Code that runs around wrapped calls. [`register_tool!`](crate::register_tool) makes it known.
///
/// Hooks run on whichever thread makes the call, so a tool's state must be `Sync`.
pub trait Tool: Sized + Sync + 'static {
    /// What `--tool` calls it.
    const NAME: &str;
    /// One line for `waylay tools`.
    const DESCRIPTION: &str;
    /// Its options: a struct that derives [`Options`](macro@Options), or `()`.
    type Options: Options;

    /// Makes one use of the tool, or says what is wrong with the options.
    ///
    /// This runs as the library is loaded, in launchers and shells too, and once more in `waylay
    /// run` to check the options. Leave anything that can be seen from outside to [`start`](Self::start).
    fn new(options: Self::Options) -> Result<Self, Error>;

    /// Adds the tool's hooks.
    fn attach(&'static self, hooks: &mut Hooks);

    /// Runs before the process's first wrapped call, and again in a forked child that makes one.
    fn start(&self) {}

    /// Runs when a process in which the tool started exits normally.
    fn finish(&self) {}
}

/// A function that hooks can see the arguments of. `#[intercept]` implements it for a struct with
/// the function's name, whose fields are the arguments.
///
/// # Safety
/// Only `#[intercept]` may implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function whose arguments a hook can see",
    note = "declare it with `#[intercept]`; for an untimed function use `before_any`"
)]
pub unsafe trait Function: 'static {
    /// What the function returns.
    type Result;

    #[doc(hidden)]
    fn declaration() -> &'static crate::declaration::Declaration;
}

/// Makes a [`Tool`] available to `--tool` and `WAYLAY_TOOLS` wherever this library is preloaded.
#[macro_export]
macro_rules! register_tool {
    ($tool:ty) => {
        const _: () = {
            extern "C" fn register() {
                $crate::__private::register_tool::<$tool>();
            }

            // A constructor of its own, because no other one can count on a complete registry.
            #[used]
            #[unsafe(link_section = ".init_array")]
            static REGISTER: extern "C" fn() = register;
        };
    };
}
