use waylay::intercept;

#[intercept(lib = "libz", alias = "other")]
unsafe extern "C" {
    fn f();
}

fn main() {}
