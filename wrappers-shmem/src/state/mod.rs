//! What we remember from one call to a later one. It grows with the live objects, never with the calls.

#![allow(clippy::needless_update, reason = "later releases add fields to definitions")]

pub(crate) mod contexts;
pub(crate) mod groups;
pub(crate) mod heap;
mod ranges;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
