use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    type Stream;
}

fn main() {}
