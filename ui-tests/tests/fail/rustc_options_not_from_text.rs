use waylay::tool::Options;

#[derive(Options)]
struct Limit {
    sizes: Vec<u32>,
}

fn main() {}
