//! A family that is stated once. Names come from both sides of the macro.
#![deny(warnings)]

use waylay::intercept;

macro_rules! family {
    ($lib:literal, $($name:ident($count:ident: $type:ty) => $sent:expr, $means:expr;)*) => {
        #[intercept(lib = $lib)]
        unsafe extern "C" {$(
            #[intercept(sent = $sent, received = result, means = $means, fallback = value)]
            pub fn $name(value: $type, $count: usize) -> $type;
        )*}
    };
}

family! {
    "libfamily",
    put_int(count: i32) => count * 4, call.message(4);
    put_long(n: i64) => n * 8 + result as usize, ();
}

/// A user's own meaning of the prelude's names changes nothing.
#[allow(dead_code)]
mod shadowing {
    struct Ok;
    struct Err;
    struct Some;
    struct None;

    #[waylay::intercept(lib = "libfamily")]
    unsafe extern "C" {
        #[intercept(fallback = 0)]
        fn shadowed() -> i32;
    }

    #[derive(waylay::tool::Options)]
    struct Options {
        #[option(default = "1")]
        given: u32,
        r#type: Option<String>,
    }
}

fn main() {
    // SAFETY: no library defines the function, so only its fallback runs.
    assert_eq!(unsafe { put_long(5, 1) }, 5);
}
