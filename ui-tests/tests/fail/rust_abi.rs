use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "Rust" {
    fn f();
}

fn main() {}
