//! Wraps the functions that `cuGetProcAddress` hands out, which is how every runtime calls the driver.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::RangeInclusive;
use std::ptr::NonNull;

use waylay::{Call, record, unobserved};

use crate::counted::on_the_stack;
use crate::types::SUCCESS;

/// The versions of CUDA whose signatures the declarations were checked against.
pub(crate) const KNOWN: RangeInclusive<c_int> = 12000..=13050;

/// The functions with a meaning whose `_v2` form came within [`KNOWN`], and when.
pub(crate) const LATER_FORMS: [(&str, c_int); 3] =
    [("cuCtxSynchronize", 13000), ("cuGetProcAddress", 12000), ("cuMemcpyBatchAsync", 13000)];

/// # Safety
/// These are the call's arguments.
pub(crate) unsafe fn replace(
    name: *const c_char,
    function: *mut *mut c_void,
    version: c_int,
    flags: u64,
) -> impl FnOnce(&mut Call, &c_int) {
    // Asking for a function that the driver lacks is how a runtime finds out, so it is no failure.
    move |_, &result| {
        if result != SUCCESS || name.is_null() || function.is_null() {
            return;
        }
        // SAFETY: the call succeeded with them.
        unsafe {
            if let Some(real) = NonNull::new(*function) {
                *function =
                    unobserved(|| wrap(CStr::from_ptr(name), real, version, flags)).unwrap_or(real).as_ptr();
            }
        }
    }
}

fn wrap(name: &CStr, real: NonNull<c_void>, version: c_int, flags: u64) -> Option<NonNull<c_void>> {
    let shown = name.to_str().ok()?;
    // The first form of this one must keep its meaning, or all that it hands out would go unseen.
    let oldest = if name == c"cuGetProcAddress" { 0 } else { *KNOWN.start() };
    let nearest = version.clamp(oldest, *KNOWN.end());
    let declared = declared(shown, nearest)?;
    // Another function than that of a known version has an unknown signature.
    let is_known = version == nearest || ask_driver(name, nearest, flags) == Some(real);
    let wrapper = if is_known { declared } else { on_the_stack as *const c_void };
    // SAFETY: both are wrappers of ours with no version, and pass on all of the function's arguments.
    let stand_in = unsafe { waylay::stand_in(wrapper, real, shown) };
    if stand_in.is_none() {
        record::warning(
            "the CUDA driver handed out too many functions, so calls of the rest are not counted",
        );
    }
    stand_in
}

/// Our wrapper for the function that a name means in a known version.
fn declared(name: &str, version: c_int) -> Option<*const c_void> {
    let is_first_form = LATER_FORMS.iter().any(|&(changed, since)| changed == name && version < since);
    let suffixes = if is_first_form { &[""][..] } else { &["_v2", ""] };
    suffixes.iter().find_map(|suffix| {
        let symbol = CString::new(format!("{name}{suffix}")).ok()?;
        Some(waylay::symbol_beside(on_the_stack as *const c_void, &symbol)?.as_ptr().cast_const())
    })
}

fn ask_driver(name: &CStr, version: c_int, flags: u64) -> Option<NonNull<c_void>> {
    type Ask = unsafe extern "C" fn(*const c_char, *mut *mut c_void, c_int, u64, *mut c_int) -> c_int;
    let (mut function, mut status) = (std::ptr::null_mut(), 0);
    // SAFETY: that is its signature.
    let result = unsafe {
        let ask = std::mem::transmute::<NonNull<c_void>, Ask>(waylay::real_symbol(
            "libcuda.",
            c"cuGetProcAddress_v2",
        )?);
        ask(name.as_ptr(), &raw mut function, version, flags, &raw mut status)
    };
    NonNull::new(function).filter(|_| result == SUCCESS)
}
