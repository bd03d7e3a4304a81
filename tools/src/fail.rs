//! A chosen result in place of some calls.

use std::num::NonZeroU64;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use waylay::tool::{AnyCall, Error, Flow, Glob, Hooks, Options, Proceed, Ranks, Skip, Tool};
use waylay::{Metric, Site};

use crate::choice::Choice;

static FAILED: Metric<Site> = Metric::sum(Fail::NAME, "calls made to fail");

#[derive(Options)]
pub struct FailOptions {
    /// The functions that may fail
    r#match: Glob,
    /// What the program gets instead; 0 is a null pointer
    #[option(default = "-1")]
    result: i64,
    /// Fail the Nth of those calls in each process
    nth: Option<NonZeroU64>,
    /// Or fail this share of them, from 0 to 1
    rate: Option<f64>,
    /// Chooses the calls for `rate`; the same seed and rank give the same calls
    #[option(default = "1")]
    seed: u64,
    /// Also set errno to this number
    errno: Option<i32>,
    /// Only these ranks, such as 0+4-7
    ranks: Option<Ranks>,
}

enum When {
    Nth(u64),
    Rate { share: f64, seed: u64 },
}

pub struct Fail {
    choice: Choice,
    when: When,
    result: i64,
    errno: Option<i32>,
    calls: AtomicU64,
}

impl Tool for Fail {
    const NAME: &str = "fail";
    const DESCRIPTION: &str = "Gives a chosen result in place of some calls, to test error paths";
    type Options = FailOptions;

    fn new(options: FailOptions) -> Result<Self, Error> {
        let when = match (options.nth, options.rate) {
            (Some(nth), None) => When::Nth(nth.get()),
            (None, Some(share)) if (0.0..=1.0).contains(&share) => When::Rate { share, seed: options.seed },
            (None, Some(_)) => return Err("`rate` must be from 0 to 1".into()),
            _ => return Err("give either `nth` or `rate`".into()),
        };
        let choice = Choice::new(options.r#match, options.ranks);
        Ok(Self { choice, when, result: options.result, errno: options.errno, calls: AtomicU64::new(0) })
    }

    fn attach(&'static self, hooks: &mut Hooks) {
        hooks.around_any(&self.choice.functions, |call| self.decide(call), |(), _| {});
    }

    fn start(&self) {
        self.calls.store(0, Relaxed);
    }

    fn finish(&self) {
        self.choice.warn_if_unused(Self::NAME);
    }
}

impl Fail {
    fn decide(&self, call: &AnyCall) -> Flow<(), i64> {
        if !self.choice.takes_call() || !self.is_due(self.calls.fetch_add(1, Relaxed) + 1) {
            return Proceed(());
        }
        if !call.can_skip() {
            let name = call.name();
            waylay::record::warning(&format!(
                "tool `fail` cannot stand in for {name}: it is untimed, or returns a struct"
            ));
            return Proceed(());
        }
        if let Some(errno) = self.errno {
            call.set_errno(errno);
        }
        FAILED.record(&call.site(), 1);
        Skip(self.result)
    }

    fn is_due(&self, call: u64) -> bool {
        match self.when {
            When::Nth(nth) => call == nth,
            When::Rate { share, seed } => {
                let stream = scramble(scramble(seed) ^ u64::from(waylay::rank().unwrap_or(0)));
                ((scramble(stream.wrapping_add(call)) >> 11) as f64) < share * (1_u64 << 53) as f64
            }
        }
    }
}

/// SplitMix64. It is spelled out because a seed must choose the same calls in every release.
fn scramble(number: u64) -> u64 {
    let mut bits = number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
