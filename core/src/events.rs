//! What a traced call did, in a vocabulary that belongs to no particular library. Pass these to
//! [`Call::event`](crate::Call::event).
//!
//! Later releases add fields, so end each struct expression with `..Default::default()`.

pub use waylay_format::events::*;

/// One of this module's structs.
pub trait Event: waylay_format::events::Bounded {}

impl<T: waylay_format::events::Bounded> Event for T {}
