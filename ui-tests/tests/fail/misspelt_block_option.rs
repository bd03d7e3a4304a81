use waylay::intercept;

#[intercept(lbi = "libz", internal = "libz*")]
unsafe extern "C" {
    fn f();
}

fn main() {}
