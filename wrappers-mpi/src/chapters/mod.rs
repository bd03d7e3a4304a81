//! The C interface, a file for each chapter of the standard.

mod caching;
mod collectives;
mod communicators;
mod datatypes;
mod environment;
mod external;
mod files;
mod info;
mod languages;
mod one_sided;
mod partitioned;
mod point_to_point;
mod processes;
mod removed;
#[cfg(test)]
pub(crate) mod signatures;
mod tools;
mod topologies;

pub use self::{
    caching::*, collectives::*, communicators::*, datatypes::*, environment::*, external::*, files::*,
    info::*, languages::*, one_sided::*, partitioned::*, point_to_point::*, processes::*, removed::*,
    tools::*, topologies::*,
};

/// The types that signatures are made of.
mod types {
    pub(super) use std::ffi::{c_char, c_int, c_void};

    pub(super) use crate::handles::*;
    pub(super) use crate::status::Status;
    pub(super) use crate::{Aint, Count, Offset};

    pub(super) type Input = *const c_void;
    pub(super) type Output = *mut c_void;
    pub(super) type Text = *const c_char;
    pub(super) type Ints = *const c_int;
    pub(super) type Aints = *const Aint;
    pub(super) type Counts = *const Count;
    /// A function of the program, which only the library calls.
    pub(super) type Callback = *const c_void;
}
