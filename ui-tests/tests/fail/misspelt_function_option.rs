use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[intercept(recieved = result)]
    fn f() -> i32;
    #[intercept(skipp)]
    fn g(text: String);
    #[intercept(colour = "red")]
    fn h();
}

fn main() {}
