//! Any C signature arrives, and returns, as it would without a wrapper.

use crate::lab::{Lab, exact};

fn twice(scenario: &str, functions: &[&str], untimed: u64) {
    Lab::new("core/signatures.c").check(scenario, |report| {
        exact(report, &functions.iter().map(|&name| (name, 2)).collect::<Vec<_>>());
        for name in functions {
            assert_eq!(report.only_process().function(name)["untimed_calls"], untimed, "{name}");
        }
    });
}

#[test]
fn structs_of_every_class_pass_by_value() {
    twice("structs", &["pass_integers", "pass_floats", "pass_mixed", "pass_memory", "pass_union"], 0);
}

#[test]
fn floats_narrow_integers_function_pointers_and_arguments_on_the_stack_pass() {
    let calls = [("pass_reals", 2), ("pass_narrow", 2), ("pass_nothing", 2), ("pass_many", 2)];
    Lab::new("core/signatures.c").counts("scalars", &[&calls[..], &[("pass_function", 4)]].concat());
}

#[test]
fn what_rust_cannot_express_is_forwarded_and_shown_as_untimed() {
    let functions =
        ["pass_variadic", "pass_long_double", "pass_complex_float", "pass_complex", "pass_complex_long"];
    twice("inexpressible", &functions, 2);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn untimed_keeps_the_widest_vector_registers() {
    let all =
        [("pass_avx", is_x86_feature_detected!("avx")), ("pass_avx512", is_x86_feature_detected!("avx512f"))];
    twice("vectors", &all.iter().filter(|(_, usable)| *usable).map(|(name, _)| *name).collect::<Vec<_>>(), 2);
}

#[test]
fn a_function_that_never_returns_is_counted() {
    Lab::new("core/signatures.c").counts("never_returning", &[("never_return", 1)]);
}
