use waylay::intercept;

#[intercept(internls = "libz*")]
unsafe extern "C" {
    #[intercept(snet = len, received = lne, name = "", symbol = 1)]
    fn f(len: u32, text: &str);
    static COUNT: i32;
    fn f<T>();
}

fn main() {}
