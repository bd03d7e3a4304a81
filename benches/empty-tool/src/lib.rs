//! A tool that does nothing before and after every call, to measure what being a tool costs.

use waylay::tool::{Error, Hooks, Proceed, Tool};

struct Empty;

impl Tool for Empty {
    const NAME: &str = "empty";
    const DESCRIPTION: &str = "Does nothing, before and after every call";
    type Options = ();

    fn new((): ()) -> Result<Self, Error> {
        Ok(Self)
    }

    fn attach(&'static self, hooks: &mut Hooks) {
        hooks.around_any("*", |_| Proceed(()), |(), _| {});
    }
}

waylay::register_tool!(Empty);
