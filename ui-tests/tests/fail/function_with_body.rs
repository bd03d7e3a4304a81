use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f() {}
}

fn main() {}
