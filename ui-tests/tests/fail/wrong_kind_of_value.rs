use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[intercept(sent, symbol = 3, untimed = "yes", bindings = "f_", peer(a))]
    fn f(a: i32);
}

fn main() {}
