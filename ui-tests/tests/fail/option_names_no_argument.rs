use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[intercept(sent = length, peer = result)]
    fn f(len: u32) -> i32;
    #[intercept(peer = rank)]
    fn g();
}

fn main() {}
