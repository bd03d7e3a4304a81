use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f(reference: &i32, tuple: (i32, i32), hidden: impl Copy, function: Option<fn()>);
    fn g(letter: char, boxed: Box<i32>);
}

fn main() {}
