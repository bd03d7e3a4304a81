//! Keeps a tool's panic from reaching the program.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, Once, PoisonError};

use crate::{record, runtime};

/// What the last panic in a tool said.
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// One use of a tool, which stops at its first panic.
pub(super) struct Guard {
    name: &'static str,
    disabled: AtomicBool,
}

impl Guard {
    pub fn new(name: &'static str) -> Self {
        // Each library has a panic handler of its own, so this one never sees the program's panics.
        static QUIET: Once = Once::new();
        QUIET.call_once(|| {
            let usual = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if runtime::is_observed() {
                    return usual(panic);
                }
                let place = panic.location().map(|location| format!(" at {location}")).unwrap_or_default();
                let text = format!("{place}: {}", panic.payload_as_str().unwrap_or("no message"));
                *LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner) = text;
            }));
        });
        Self { name, disabled: AtomicBool::new(false) }
    }

    /// Runs the tool's code, unless it has panicked before.
    #[inline(always)]
    pub fn run<T>(&self, code: impl FnOnce() -> T) -> Option<T> {
        if self.disabled.load(Relaxed) {
            return None;
        }
        // The tool's state is never used after a panic.
        panic::catch_unwind(AssertUnwindSafe(code)).map_err(|_| self.disable()).ok()
    }

    #[cold]
    fn disable(&self) {
        if !self.disabled.swap(true, Relaxed) {
            let panic = LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner).clone();
            record::warning(&format!(
                "tool `{}` panicked{panic}; it is switched off, and the program goes on",
                self.name
            ));
        }
    }
}
