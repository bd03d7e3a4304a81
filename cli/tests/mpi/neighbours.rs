//! Other things in the process: another profiler, an unknown MPI, or no MPI at all.

use test_support::{Execute, Mpi};

use crate::job::{Job, source};
use crate::under;

under!(pmpi_tool: open_mpi_4 OpenMpi4, mpich_5 Mpich5);
fn pmpi_tool(mpi: Mpi) {
    for order in ["$LD_PRELOAD:./pmpi_tool", "./pmpi_tool:$LD_PRELOAD"] {
        let job = Job::new(mpi);
        job.compile("pmpi_tool.c", &["-shared", "-fPIC"]);
        job.compile("reductions.c", &[]);
        let script = format!("LD_PRELOAD={order} exec ./reductions");
        job.command(1).args(["sh", "-c", &script]).succeeds().prints("the tool saw 7 reductions");
        let report = job.report();
        assert_eq!(report.rank(0).counts(), [("MPI_Allreduce", 7), ("MPI_Finalize", 1), ("MPI_Init", 1)]);
        assert_eq!(report.rank(0).bytes("MPI_Allreduce"), (56, 56));
    }
}

#[test]
fn unknown_mpi_gets_calls_and_a_warning() {
    let job = Job::new(Mpi::OpenMpi4);
    let library =
        job.scratch.compile_to("libmpi.so", "cc", source("unknown_library.c"), &["-shared", "-fPIC"]);
    let program = job.scratch.compile("cc", source("unknown_program.c"), &[library.to_str().unwrap()]);
    job.waylay().run("out").arg("--").arg(program).succeeds();
    let report = job.report();
    let process = report.warns("unknown MPI library (Homemade MPI 0.1").only_process();
    let counts = [
        ("MPI_Comm_free", 1),
        ("MPI_Finalize", 1),
        ("MPI_Init", 1),
        ("MPI_Isend", 1),
        ("MPI_Recv", 2),
        ("MPI_Waitall", 1),
    ];
    assert_eq!(process.counts(), counts);
    for (name, _) in counts {
        assert_eq!(process.bytes(name), (0, 0));
    }
    assert!(process.function("MPI_Recv")["seconds"].as_f64().unwrap() > 0.0);
}

#[test]
fn weak_reference_learns_that_no_mpi_runs() {
    let job = Job::new(Mpi::OpenMpi4);
    job.waylay().run("out").arg("--").arg(job.scratch.compile("cc", source("optional.c"), &[])).succeeds();
}

/// Open MPI 4 lacks one of the variables that waylay looks for.
#[test]
fn our_look_ups_leave_no_error_for_the_program_to_find() {
    let job = Job::new(Mpi::OpenMpi4);
    let text = "#include <dlfcn.h>\n#include <mpi.h>\nint main() { int n; return MPI_Initialized(&n) || dlerror(); }";
    let program = job.mpi.compile(&job.scratch, job.scratch.write("asks.c", text), &[]);
    job.waylay().run("out").arg("--").arg(program).succeeds();
}
