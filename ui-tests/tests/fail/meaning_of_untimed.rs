use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[intercept(untimed, sent = a)]
    fn f(a: i32);
    #[intercept(received = a)]
    fn g(a: i32, ...);
    #[intercept(peer = a)]
    fn h(a: i32) -> !;
    #[intercept(means = ())]
    fn i(a: waylay::Complex<f64>);
}

fn main() {}
