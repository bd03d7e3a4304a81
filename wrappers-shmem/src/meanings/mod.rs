//! What calls mean: their bytes, peers, metrics and trace events.
//!
//! Nearly two thousand wrappers share these functions, so none that does real work is generic or
//! inlined. A call that cannot fail is described before it is made.
//!
//! # Safety
//! The `unsafe` functions take arguments of the call that they describe. Pointers among them must
//! be as the standard demands.

#![allow(clippy::needless_update, reason = "later releases add fields to events and definitions")]

pub(crate) mod accesses;
pub(crate) mod collectives;
pub(crate) mod heap;
pub(crate) mod lifetime;
pub(crate) mod ordering;
pub(crate) mod teams;
pub(crate) mod waits;
