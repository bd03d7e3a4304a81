//! The macro and the core under a real preload, in debug and release builds.

mod control;
mod endings;
#[path = "../fixtures/lab.rs"]
mod lab;
mod loading;
mod measuring;
mod options;
mod processes;
mod signatures;
mod system;
mod unwinding;
