use waylay::intercept;

#[intercept(lib = "libz")]
pub fn f() {}

/// Documented.
#[intercept(lib = "libz")]
pub(crate) struct Stream;

fn main() {}
