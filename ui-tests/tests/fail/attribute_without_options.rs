use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[intercept]
    fn f();
    #[intercept()]
    fn g();
}

fn main() {}
