use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[intercept(fallback = ZERO)]
    fn f() -> waylay::LongDouble;
}

fn main() {}
