use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f(a: i32);
    #[intercept(like = f)]
    fn g(a: i32);
}

fn main() {}
