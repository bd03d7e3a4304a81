//! The declarations, in the order of the standard's chapters.

mod atomics;
mod collectives;
mod memory;
mod remote_access;
mod setup;
mod synchronisation;
mod teams;

pub use atomics::*;
pub use collectives::*;
pub use memory::*;
pub use remote_access::*;
pub use setup::*;
pub use synchronisation::*;
pub use teams::*;
