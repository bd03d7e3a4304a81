use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f();
    #[intercept(symbol = "f")]
    fn g();
    #[intercept(alias = "f")]
    fn h();
}

fn main() {}
