//! A runtime takes only one OMPT tool. One that the user has asked for comes first, as without us.

use std::ffi::{CStr, c_char, c_uint};
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use waylay::{real_symbol, record};

use crate::is_ours;
use crate::ompt::Tool;

const START: &CStr = c"ompt_start_tool";

fn warn(cause: &str, remedy: &str) {
    record::warning(&format!("OpenMP code from LLVM's compilers is not measured, because {cause}; {remedy}"));
}

/// What to answer the runtime in place of our own tool, if anything.
///
/// # Safety
/// The arguments are those of `ompt_start_tool`.
pub unsafe fn tool(standard: c_uint, version: *const c_char) -> Option<*mut Tool> {
    // A tool in the program itself may pass the question on to us.
    static ASKING: AtomicBool = AtomicBool::new(false);
    if ASKING.swap(true, Relaxed) {
        return Some(ptr::null_mut());
    }
    // SAFETY: the standard gives the function this type.
    let hidden = real_symbol("", START).map_or(ptr::null_mut(), |start| unsafe {
        let start: unsafe extern "C" fn(c_uint, *const c_char) -> *mut Tool = std::mem::transmute(start);
        start(standard, version)
    });
    ASKING.store(false, Relaxed);

    if !hidden.is_null() {
        warn("the program has loaded another OMPT tool", "run it without that tool");
    } else if std::env::var_os("OMP_TOOL_LIBRARIES").is_some_and(|libraries| !libraries.is_empty()) {
        warn("OMP_TOOL_LIBRARIES names another OMPT tool", "unset it");
    } else if real_symbol("", c"__tsan_init").is_some() {
        warn("ThreadSanitizer needs OMPT for itself", "build the program without it");
    } else {
        return None;
    }
    Some(hidden)
}

/// Finds the cases in which the runtime will never ask us.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn check() {
        // SAFETY: the names are constant strings, and nobody changes the environment this early.
        let (first, setting) = unsafe {
            let setting = libc::getenv(c"OMP_TOOL".as_ptr());
            (
                libc::dlsym(libc::RTLD_DEFAULT, START.as_ptr()),
                (!setting.is_null()).then(|| CStr::from_ptr(setting)),
            )
        };
        let has_runtime = || real_symbol("", c"__kmpc_fork_call").is_some();
        if setting.is_some_and(|it| it.to_bytes().eq_ignore_ascii_case(b"disabled")) && has_runtime() {
            warn("OMP_TOOL is disabled", "unset it");
        } else if !is_ours(first)
            && real_symbol("", START).is_some_and(|it| it.as_ptr() == first)
            && has_runtime()
        {
            warn("another OMPT tool, or the runtime itself, comes before waylay", "link and preload neither");
        }
    }
    check
};
