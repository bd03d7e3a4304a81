use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[intercept(symbol = "", name = "", version = "")]
    fn f();
}

fn main() {}
