use waylay::intercept;

#[intercept(lib = "lib\0z")]
unsafe extern "C" {
    fn f();
}

fn main() {}
