use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn strlen(text: *const u8) -> usize;
    #[intercept(symbol = "dlsym")]
    fn find();
}

fn main() {}
