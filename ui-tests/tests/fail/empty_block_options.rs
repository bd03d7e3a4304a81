use waylay::intercept;

#[intercept(lib = "", internals = " ")]
unsafe extern "C" {
    fn f();
}

fn main() {}
