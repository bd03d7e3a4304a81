use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[intercept(fallback = "none")]
    fn f() -> i32;
}

fn main() {}
