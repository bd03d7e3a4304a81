use waylay::tool::Options;

#[derive(Options)]
struct Limit<T> {
    most: T,
}

fn main() {}
