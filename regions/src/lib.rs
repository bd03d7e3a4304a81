//! Marks parts of a Rust program for waylay. Without waylay the marks do nothing.
//!
//! ```
//! let solving = waylay_regions::region!("solve");
//! // ...
//! drop(solving);
//! ```
//!
//! Regions nest, and end on the thread that began them, so do not hold one across an `await`.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::sync::OnceLock;

/// Begins the region of this name, and gives the [`Region`] that ends it.
// A macro, so that the call is made from the user's own line.
#[macro_export]
#[collapse_debuginfo(yes)]
macro_rules! region {
    ($name:expr) => {{
        let name: &str = $name;
        let begin = $crate::Region::beginning();
        // SAFETY: the function takes a pointer to that many bytes.
        unsafe { begin(name.as_ptr(), name.len()) };
        ::std::hint::black_box($crate::Region::begun(name))
    }};
}

/// An open region. Dropping it ends the region.
#[must_use = "the region ends when this is dropped"]
#[derive(Debug)]
pub struct Region<'a> {
    name: &'a str,
    this_thread_only: PhantomData<*const ()>,
}

type Mark = unsafe extern "C" fn(name: *const u8, length: usize);

impl<'a> Region<'a> {
    #[doc(hidden)]
    pub fn beginning() -> Mark {
        static BEGIN: OnceLock<Mark> = OnceLock::new();
        *BEGIN.get_or_init(|| find(c"waylay_region_begin"))
    }

    #[doc(hidden)]
    pub fn begun(name: &'a str) -> Self {
        Self { name, this_thread_only: PhantomData }
    }
}

impl Drop for Region<'_> {
    fn drop(&mut self) {
        static END: OnceLock<Mark> = OnceLock::new();
        let end = END.get_or_init(|| find(c"waylay_region_end"));
        // SAFETY: the function takes a pointer to that many bytes.
        unsafe { end(self.name.as_ptr(), self.name.len()) };
    }
}

fn find(symbol: &CStr) -> Mark {
    unsafe extern "C" {
        fn dlsym(handle: *mut c_void, symbol: *const c_char) -> Option<Mark>;
    }
    extern "C" fn ignore(_: *const u8, _: usize) {}
    // SAFETY: a null handle is `RTLD_DEFAULT`, and waylay defines both symbols with this signature.
    unsafe { dlsym(std::ptr::null_mut(), symbol.as_ptr()) }.unwrap_or(ignore)
}
