use waylay::intercept;

#[intercept(lib = "libz", alias = "P{name}", bindings = ["{Lower}_"])]
unsafe extern "C" {
    fn f();
}

fn main() {}
