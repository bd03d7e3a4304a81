use waylay::intercept;

#[intercept("libz")]
unsafe extern "C" {
    fn f();
}

fn main() {}
