use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f<T>(value: *const T);
    fn g<'a>();
}

fn main() {}
