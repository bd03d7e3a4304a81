//! Our own questions to the driver.
//!
//! They go to the driver, never to the runtime, so they leave the runtime's last error alone. None
//! makes a context, waits, or is refused during a capture. Ask only after a call that succeeded.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::OnceLock;

use crate::types::{Handle, MEMORY_HOST, PER_THREAD_STREAM, POINTER_MEMORY_TYPE, SUCCESS};

/// Calls a function of the driver, and says whether it exists and succeeded.
macro_rules! ask {
    ($symbol:literal($($argument:expr => $type:ty),*)) => {{
        type Function = unsafe extern "C" fn($($type),*) -> c_int;
        static FOUND: OnceLock<Option<Function>> = OnceLock::new();
        // SAFETY: that is the function's signature, and each pointer is to a local of that type.
        unsafe {
            let find = || waylay::real_symbol("libcuda.", $symbol).map(|it| std::mem::transmute_copy(&it));
            FOUND.get_or_init(find).is_some_and(|function| function($($argument),*) == SUCCESS)
        }
    }};
}

/// The newest CUDA that the driver serves, such as 12040.
pub(crate) fn version() -> Option<c_int> {
    let mut version = 0;
    ask!(c"cuDriverGetVersion"(&raw mut version => *mut c_int)).then_some(version)
}

/// The thread's current context, or 0.
pub(crate) fn context() -> Handle {
    let mut context = 0;
    _ = ask!(c"cuCtxGetCurrent"(&raw mut context => *mut Handle));
    context
}

/// The device of the thread's current context.
pub(crate) fn device() -> u32 {
    let mut device = 0;
    _ = ask!(c"cuCtxGetDevice"(&raw mut device => *mut c_int));
    device as u32
}

pub(crate) fn is_on_host(address: Handle) -> bool {
    let (mut attribute, mut kind): (c_int, c_uint) = (POINTER_MEMORY_TYPE, 0);
    let mut answers = &raw mut kind;
    // Unlike the form for one attribute, this does not fail on memory that CUDA has never seen.
    _ = ask!(c"cuPointerGetAttributes"(
        1 => c_uint, &raw mut attribute => *mut c_int, &raw mut answers => *mut *mut c_uint, address => Handle
    ));
    kind == 0 || kind == MEMORY_HOST
}

/// Whether work for the stream goes into a graph. The legacy default stream cannot be captured, and
/// refuses work while the thread's own is, so stream 0 can only be capturing as the latter.
pub(crate) fn is_capturing(stream: Handle) -> bool {
    let (stream, mut status) = (if stream < PER_THREAD_STREAM { PER_THREAD_STREAM } else { stream }, 0);
    ask!(c"cuStreamIsCapturing"(stream => Handle, &raw mut status => *mut c_int)) && status != 0
}

/// The symbol of a `CUfunction` or a `CUkernel`. Drivers before 12.3 cannot tell.
pub(crate) fn kernel_name(function: Handle) -> Option<String> {
    let mut name = std::ptr::null();
    let found = ask!(c"cuFuncGetName"(&raw mut name => *mut *const c_char, function => Handle))
        || ask!(c"cuKernelGetName"(&raw mut name => *mut *const c_char, function => Handle));
    // SAFETY: the driver gave a C string.
    (found && !name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned())
}
