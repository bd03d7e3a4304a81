use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f((a, b): Pair);
}

fn main() {}
