use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[intercept(instead = call.real()(a), sent = a)]
    fn f(a: i32);
}

fn main() {}
