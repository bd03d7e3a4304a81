use waylay::intercept;

pub struct Point {
    pub x: i32,
    pub y: i32,
}

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn f(point: Point);
}

fn main() {}
