use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[intercept(sent = a)]
    #[intercept(sent = b)]
    fn f(a: i32, b: i32);
}

fn main() {}
