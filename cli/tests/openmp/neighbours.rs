//! Other tools, other runtimes, and programs that have no use for us.

use std::{env, fs};

use test_support::{Execute, Scratch};

use crate::{Stack, passive, path, waylay};

#[test]
fn another_ompt_tool_keeps_working_and_the_gap_is_loud() {
    let scratch = Scratch::new();
    let tool = scratch.compile_to("rival.so", "clang", path("rival.c"), &["-shared", "-fPIC"]);
    let (tool, source) = (tool.to_str().unwrap(), std::path::absolute(path("rival.c")).unwrap());
    let cases: [(&[&str], _, _); 4] = [
        (&[], ("OMP_TOOL_LIBRARIES", tool), "OMP_TOOL_LIBRARIES names another"),
        (&["-Wl,--no-as-needed", tool], ("OMP_TOOL", "enabled"), "has loaded another OMPT tool"),
        (&[source.to_str().unwrap()], ("OMP_TOOL", "enabled"), "comes before waylay"),
        (&[], ("OMP_TOOL", "disabled"), "OMP_TOOL is disabled"),
    ];
    for (case, (flags, (name, value), warning)) in cases.into_iter().enumerate() {
        let (program, out) = (Stack::Clang.compile(&scratch, "constructs.c", flags), format!("out{case}"));
        let outcome = passive(waylay(&scratch).run(&out)).env(name, value).arg("--").arg(program).succeeds();
        assert_eq!(outcome.stdout.contains("the other tool runs"), value != "disabled", "{outcome}");
        assert_eq!(waylay(&scratch).report(&out).warns(warning).only_process().calls("omp parallel"), 0);
    }
}

#[test]
fn a_process_that_runs_no_region_leaves_no_file() {
    let scratch = Scratch::new();
    let source =
        scratch.write("idle.c", "#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }\n");
    for compiler in ["gcc", "clang"] {
        let program = scratch.compile(compiler, &source, &["-fopenmp"]);
        waylay(&scratch).run(compiler).arg("--").arg(program).succeeds().says("no call was intercepted");
    }
}

/// Python's packages each bring a libgomp with a name of its own.
#[test]
fn each_plug_in_keeps_its_own_copy_of_the_runtime() {
    let scratch = Scratch::new();
    let mut copy = fs::read(format!("/usr/lib/{}-linux-gnu/libgomp.so.1", env::consts::ARCH)).unwrap();
    let name = copy.windows(12).position(|bytes| bytes == b"libgomp.so.1").unwrap();
    copy[name..name + 12].copy_from_slice(b"libcopy.so.1");
    let copy = scratch.write("libcopy.so.1", copy);

    let object =
        scratch.compile_to("plugin.o", "gcc", path("plugins.c"), &["-O2", "-fopenmp", "-fPIC", "-c"]);
    scratch.compile_to("one.so", "gcc", &object, &["-shared", "-fopenmp"]);
    scratch.compile_to("two.so", "gcc", &object, &["-shared", copy.to_str().unwrap(), "-Wl,-rpath,$ORIGIN"]);
    Stack::Clang.compile(&scratch, "plugins.c", &["-shared", "-fPIC"]);
    scratch.compile_to("host", "gcc", path("plugins.c"), &[]);

    let command = ["--", "./host", "./one.so", "./two.so", "./plugins"];
    assert_eq!(passive(waylay(&scratch).run("out")).args(command).succeeds().stdout, "3\n3\n3\n");
    let report = waylay(&scratch).report("out");
    assert_eq!(
        report.only_process().counts(),
        [("omp critical", 6), ("omp end critical", 6), ("omp parallel", 3)]
    );

    // PyTorch opens its copy with RTLD_GLOBAL, and later packages then get that one, for all functions.
    scratch.compile_to("host", "gcc", path("plugins.c"), &["-DSCOPE=RTLD_GLOBAL"]);
    let command = ["--", "./host", "./one.so", "./two.so"];
    assert_eq!(passive(waylay(&scratch).run("global")).args(command).succeeds().stdout, "3\n3\n");
}
