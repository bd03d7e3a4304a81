//! Turns a library's C or C++ headers into a tool crate of `#[intercept]` declarations.
//!
//! [`read`] walks libclang's syntax tree and gives an [`Interface`], [`write()`] makes a crate of it, and
//! [`build`] runs cargo on that. libclang is loaded by `read`, not when the program starts.
//!
//! This crate serves the `waylay wrap` command. Its API may change in any release.

mod cargo;
mod error;
mod headers;
mod model;
mod names;
mod output;
mod selection;

pub use cargo::build;
pub use error::Error;
pub use headers::{Request, read};
pub use model::Interface;
pub use output::{Sources, write};
