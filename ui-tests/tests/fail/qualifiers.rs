use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    async fn f();
    const fn g();
}

fn main() {}
