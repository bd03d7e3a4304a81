use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f(owned: String, borrowed: &str, pointer: *const str) -> std::ffi::CString;
}

fn main() {}
