use waylay::intercept;

#[intercept]
unsafe extern "C" {
    fn f();
}

fn main() {}
