//! Which calls a tool acts on.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use waylay::tool::{Glob, Ranks};

pub struct Choice {
    pub functions: Glob,
    ranks: Option<Ranks>,
    matched: AtomicBool,
}

impl Choice {
    pub fn new(functions: Glob, ranks: Option<Ranks>) -> Self {
        Self { functions, ranks, matched: AtomicBool::new(false) }
    }

    /// Whether to act on a call of one of the functions. A process with no rank counts as rank 0.
    pub fn takes_call(&self) -> bool {
        if !self.matched.load(Relaxed) {
            self.matched.store(true, Relaxed);
        }
        self.is_this_rank()
    }

    fn is_this_rank(&self) -> bool {
        self.ranks.as_ref().is_none_or(|ranks| ranks.contains(waylay::rank().unwrap_or(0)))
    }

    /// A mistyped pattern would otherwise pass for a program that survives the tool.
    pub fn warn_if_unused(&self, tool: &str) {
        if !self.matched.load(Relaxed) && self.is_this_rank() {
            let pattern = self.functions.as_ref();
            waylay::record::warning(&format!("tool `{tool}` saw no call that `match={pattern}` chooses"));
        }
    }
}
