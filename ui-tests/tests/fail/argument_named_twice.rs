use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f(a: i32, a: i32);
}

fn main() {}
