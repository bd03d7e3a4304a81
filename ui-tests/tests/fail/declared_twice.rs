use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f();
    fn f(a: i32);
}

fn main() {}
