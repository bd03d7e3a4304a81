//! The functions that GCC's code calls, and the lock routines that all compilers' code calls.

mod exclusion;
mod regions;
mod sharing;
mod tasks;

use std::ffi::c_void;

pub use regions::Launch;
use waylay::Forward;

use crate::thread::{self, FORWARDING};
use crate::{Code, is_ours};

/// An integer or a pointer that is only passed on.
type Word = usize;

/// The function that GCC makes of a region's or a task's statements.
type Body = unsafe extern "C-unwind" fn(*mut c_void);

/// The site of a body. Its first instruction has the line of the directive, which the call that
/// starts it often lacks.
fn site_of(body: Body) -> Code {
    (body as Code).wrapping_byte_add(1)
}

/// The real function of a call, and its site.
#[inline(always)]
fn locate<F: Copy>(call: Forward<F>) -> (F, Code) {
    // The last call of a body may be a jump, and then seems to come from us.
    let site = if is_ours(call.caller()) { thread::with(|thread| thread.member.code) } else { call.caller() };
    (call.made_from(site).real(), site)
}

/// Runs a function of the runtime, whose own reports of it are to be ignored.
#[inline(always)]
fn in_runtime<T>(run: impl FnOnce() -> T) -> T {
    forwarding(true, run)
}

/// Runs the program's code for the runtime.
#[inline(always)]
fn in_program(run: impl FnOnce()) {
    forwarding(false, run);
}

#[inline(always)]
fn forwarding<T>(now: bool, run: impl FnOnce() -> T) -> T {
    let before = FORWARDING.replace(now);
    let result = run();
    FORWARDING.set(before);
    result
}

/// Makes a call with `forward`, between `before` and `after`. A call that the runtime makes of
/// itself just goes through.
#[inline(always)]
fn around<F: Copy, T>(
    call: Forward<F>,
    forward: impl FnOnce(F) -> T,
    before: impl FnOnce(Code),
    after: impl FnOnce(Code, &T),
) -> T {
    let (real, site) = locate(call);
    if FORWARDING.get() {
        return forward(real);
    }
    before(site);
    let result = in_runtime(|| forward(real));
    after(site, &result);
    result
}

/// Declares functions that `handler` deals with. It gets the call, a closure that makes it, and the
/// expressions in its parentheses.
macro_rules! handled_by {
    ($handler:ident $extra:tt: $($name:ident)+; $arguments:tt $(-> $result:ty)?) => {
        handled_by!(@each $handler $extra $arguments [$($result)?] $($name)+);
    };
    (@each $handler:ident $extra:tt $arguments:tt $result:tt $($name:ident)+) => {
        $(handled_by!(@one $handler $extra $arguments $result $name);)+
    };
    (@one $handler:ident ($($extra:expr),*) ($($argument:ident),*) [$($result:ty)?] $name:ident) => {
        #[waylay::intercept(lib = "openmp")]
        unsafe extern "C" {
            #[intercept(instead = $handler(call, |real| real($($argument),*), $($extra),*))]
            fn $name($($argument: crate::gomp::Word),*) $(-> $result)?;
        }
    };
}
use handled_by;
