use waylay::tool::{Error, Hooks, Tool};

struct Count(std::cell::Cell<u32>);

impl Tool for Count {
    const NAME: &str = "count";
    const DESCRIPTION: &str = "Counts";
    type Options = ();

    fn new((): ()) -> Result<Self, Error> {
        Ok(Self(0.into()))
    }

    fn attach(&'static self, _: &mut Hooks) {}
}

fn main() {}
