use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f(&self);
}

fn main() {}
