use test_support::{Execute, Mpi, Scratch};

use crate::{run, waylay};

#[test]
fn three_tools_from_two_libraries_nest_in_order_around_a_pmpi_tool() {
    for mpi in [Mpi::OpenMpi4, Mpi::Mpich4] {
        let scratch = Scratch::new();
        let pmpi = mpi.compile(&scratch, "tests/tools/programs/pmpi.c", &["-shared", "-fPIC"]);
        for source in ["barrier.c", "barrier_f.f90"] {
            let program = mpi.compile(&scratch, format!("tests/tools/programs/{source}"), &[]);
            let tools =
                ["probe:act=barrier,label=a", "log:match=MPI_Barrier,label=b", "probe:act=barrier,label=c"];
            let mut command = run(&scratch, "fixture-tools", &tools);
            let outcome = mpi.launch(&mut command, 1).arg(&program).succeeds();
            let steps = |stderr: &str| -> Vec<String> {
                stderr.lines().map(|line| line.split("(comm=").next().unwrap().to_owned()).collect()
            };
            let mut expected = vec![
                "a start",
                "c start",
                "a before",
                "c before",
                "c after 0",
                "b [rank 0] MPI_Barrier",
                "a after 0",
                "c finish",
                "a finish",
            ];
            assert_eq!(steps(&outcome.stderr), expected, "{mpi:?} {source}");
            assert_eq!(waylay(&scratch).report("out").only_process().calls("MPI_Barrier"), 1);

            if source == "barrier.c" {
                let mut command = run(&scratch, "fixture-tools", &tools);
                let preload = format!("LD_PRELOAD=\"$LD_PRELOAD:{}\" exec \"$0\"", pmpi.display());
                let outcome =
                    mpi.launch(&mut command, 1).args(["sh", "-c", &preload]).arg(&program).succeeds();
                expected.insert(4, "pmpi");
                assert_eq!(steps(&outcome.stderr), expected, "{mpi:?} with a PMPI tool");
                assert_eq!(waylay(&scratch).report("out").only_process().calls("MPI_Barrier"), 1);
            }
        }
    }
}

#[test]
fn a_hook_written_for_another_signature_does_not_run() {
    let (scratch, mpi) = (Scratch::new(), Mpi::Mpich4);
    let program = mpi.compile(&scratch, "tests/tools/programs/barrier.c", &[]);
    let outcome = mpi
        .launch(&mut run(&scratch, "fixture-tools", &["probe:act=misdeclared"]), 1)
        .arg(program)
        .succeeds();
    assert!(!outcome.stderr.contains("hook ran"), "{outcome}");
    waylay(&scratch).report("out").warns("a hook on MPI_Finalize does not run");
}
