use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn vfork() -> i32;
}

fn main() {}
