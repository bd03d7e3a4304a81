use waylay::tool::Options;

#[derive(Options)]
struct Limit {
    #[option(defualt = "1")]
    least: u32,
    #[option(default = 64)]
    most: u32,
    #[option]
    step: u32,
}

fn main() {}
