use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[link_name = "g"]
    fn f();
}

fn main() {}
