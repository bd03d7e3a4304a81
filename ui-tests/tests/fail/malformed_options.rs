use waylay::intercept;

#[intercept(lib = "libz" alias = "P{}")]
unsafe extern "C" {
    fn f();
}

fn main() {}
