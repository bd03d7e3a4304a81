use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    declare!(f);
}

fn main() {}
