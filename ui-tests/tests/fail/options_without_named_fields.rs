use waylay::tool::Options;

#[derive(Options)]
struct Pair(u32, u32);

#[derive(Options)]
enum Choice {
    One,
}

fn main() {}
