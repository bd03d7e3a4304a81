use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    static errno: i32;
}

fn main() {}
