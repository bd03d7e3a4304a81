//! Arguments and results reach the real function unchanged, whatever their types.

use std::path::PathBuf;

use test_support::{Outcome, Report, Scratch};

use crate::{generated, profile, profiler};

/// Builds `source` as a library and as its caller, wraps `header`, and profiles the caller.
fn profile_own(
    scratch: &Scratch,
    compiler: &str,
    source: &str,
    header: &str,
    lib: &str,
) -> (Report, Outcome) {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/wrap");
    let flags = ["-DLIBRARY", "-shared", "-fPIC"];
    let real = scratch.compile_to(format!("{lib}.so"), compiler, folder.join(source), &flags);
    let program = scratch.compile(compiler, folder.join(source), &[real.to_str().unwrap()]);
    let (library, said) = profiler(scratch, &[folder.join(header).to_str().unwrap(), "--lib", lib]);
    (profile(scratch, &library, &program), said)
}

#[test]
fn c_that_rust_cannot_forward_is_counted_untouched() {
    let scratch = Scratch::new();
    let (report, said) = profile_own(&scratch, "cc", "awkward.c", "awkward.h", "libawkward");
    let timed = "flip merge grow spill apply format_list through_pointers clash match by_typedef labelled_v2 renamed_64";
    let untimed = "halve rotate widen add_lanes square unpack unbit sum old_style checkpoint";
    let mut expected: Vec<_> = timed.split(' ').chain(untimed.split(' ')).map(|name| (name, 1)).collect();
    expected.sort_unstable();
    assert_eq!(report.only_process().counts(), expected);

    said.says("10 counted but not timed")
        .says("halve: unsupported type `long double`")
        .says("checkpoint: returns twice");
    let source = generated(&scratch, "src/awkward.rs");
    for name in untimed.split(' ') {
        assert!(source.contains(&format!("#[intercept(untimed)]\n    pub fn {name}();")), "{name}\n{source}");
    }
    assert!(source.contains("pub fn merge(a: mixed, b: either) -> mixed;"), "{source}");
    assert!(source.contains("table: *const [c_double; 2],"), "{source}");
    let types = generated(&scratch, "src/types.rs");
    assert!(types.contains("pub struct clash_t {\n    _opaque") && !types.contains("never_used"), "{types}");
}

#[test]
fn cxx_is_wrapped_by_mangled_symbol_and_shown_demangled() {
    let scratch = Scratch::new();
    let (report, said) = profile_own(&scratch, "c++", "shapes.cpp", "shapes.hpp", "libshapes");
    let counts = report.only_process().counts();
    let calls =
        |prefix: &str| counts.iter().filter(|(name, _)| name.starts_with(prefix)).map(|it| it.1).sum::<u64>();
    for (prefix, expected) in [
        ("shapes::Shape::Shape()", 1),
        ("shapes::Shape::Shape(shapes::Size)", 2),
        ("shapes::Shape::~Shape() [deleting]", 1),
        ("shapes::Shape::~Shape()", 3 + 1),
        ("shapes::Shape::area() const", 1),
        ("shapes::Shape::operator*=(double)", 1),
        ("shapes::Shape::operator bool() const", 1),
        ("shapes::Shape::alive()", 1),
        ("shapes::Shape::label", 1),
        ("shapes::operator==(", 1),
        ("shapes::Solid::Solid(long)", 1),
        ("shapes::Solid::~Solid()", 1),
        ("shapes::Box<int>::get()", 1),
        ("shapes::scale(int)", 1),
        ("shapes::scale(double)", 2),
        ("shapes::measure(", 1),
        ("shapes::next(shapes::Ticket)", 1),
        ("shapes::fail(", 1),
        ("shapes_version", 1),
    ] {
        assert_eq!(calls(prefix), expected, "{prefix} in {counts:#?}");
    }
    said.says("5 counted but not timed")
        .says("Ticket): non-trivial class")
        .says("shapes::Solid::Solid(long) [base]: virtual base")
        .says("    shapes::Shape::width\n")
        .says("    shapes::Box\n");
    let source = generated(&scratch, "src/shapes.rs");
    assert!(source.contains("pub fn shapes_Shape_area(this: *const shapes_Shape) -> c_double;"), "{source}");
    assert!(source.contains("pub fn shapes_scale_2(value: c_double) -> c_double;"), "{source}");
}
