use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[inline]
    fn f();
}

fn main() {}
