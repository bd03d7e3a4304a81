use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f(vector: Vec<u8>, slice: &[u8], bare: [u8], pointer: *const [u8], array: [u8; 4]);
}

fn main() {}
