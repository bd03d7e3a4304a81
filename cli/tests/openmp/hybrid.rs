//! Programs that use both MPI and OpenMP.

use std::fs;

use test_support::{Execute, Mpi, Scratch};

use crate::{assert_near, assert_small, passive, path, region, waylay};

const MPI: Mpi = Mpi::OpenMpi4;

#[test]
fn a_planted_imbalance_shows_at_its_line() {
    for compiler in ["gcc", "clang"] {
        let scratch = Scratch::new();
        let source = std::path::absolute(path("hybrid.c")).unwrap();
        let mut mpicc = MPI.compiler(&scratch, "mpicc");
        mpicc.env("OMPI_CC", compiler).args(["-g", "-O2", "-fopenmp", "-o", "hybrid"]).arg(source).succeeds();
        let outcome = MPI
            .launch(passive(waylay(&scratch).run("out")).args(["--trace", "--"]), 2)
            .arg("./hybrid")
            .succeeds();
        let report = waylay(&scratch).report("out");

        let planted = region(report.rank(1), "hybrid.c", "planted");
        assert_near(&planted["threads"][0]["imbalance_seconds"], outcome.stdout.trim().parse().unwrap());
        assert_small(&planted["threads"][1]["imbalance_seconds"]);
        assert_small(&region(report.rank(0), "hybrid.c", "planted")["imbalance_seconds"]);
        // Rank 0 calls from the thread that forked, and rank 1 from a worker.
        for rank in 0..2 {
            let [site] = report.rank(rank).sites("MPI_Allreduce") else { panic!("{:#}", *report) };
            assert_eq!((&site["calls"], &site["region"]), (&1.into(), &"omp thread".into()));
            assert!(site["inside"].is_null());
        }
        let records = crate::exports::otf2(&scratch, &[]);
        assert_eq!(crate::exports::count(&records, ["THREAD_FORK", "THREAD_TEAM_BEGIN"]), [4, 8]);
    }
}

#[test]
fn gromacs_computes_the_same_and_shows_its_regions() {
    let scratch = Scratch::new();
    let topology = "#include \"oplsaa.ff/forcefield.itp\"\n#include \"oplsaa.ff/spc.itp\"\n\
                    [ system ]\nwater\n[ molecules ]\nSOL 216\n";
    scratch.write("topol.top", topology);
    let settings = "nsteps = 10\ndt = 0.002\ncoulombtype = PME\nrcoulomb = 0.6\nrvdw = 0.6\nnstlist = 5\n";
    scratch.write("grompp.mdp", settings);
    scratch.command("gmx").args(["grompp", "-c", "/usr/share/gromacs/top/spc216.gro"]).succeeds();
    let mdrun = ["gmx_mpi", "mdrun", "-ntomp", "2", "-reprod", "-pin", "off", "-c"];

    passive(MPI.mpirun(&scratch, 2)).args(mdrun).arg("alone.gro").succeeds();
    MPI.launch(passive(waylay(&scratch).run("out")).arg("--"), 2).args(mdrun).arg("observed.gro").succeeds();
    let [alone, observed] = ["alone.gro", "observed.gro"].map(|name| fs::read(scratch.join(name)).unwrap());
    assert!(alone.len() > 10_000 && alone == observed, "the positions and velocities differ");

    let report = waylay(&scratch).report("out");
    for rank in 0..2 {
        let process = report.rank(rank);
        let regions = process["parallel_regions"].as_array().unwrap();
        assert!(
            regions.iter().filter(|region| region["threads"][1]["work_seconds"].as_f64() > Some(0.0)).count()
                > 10
        );
        let instances: u64 = regions.iter().map(|region| region["instances"].as_u64().unwrap()).sum();
        assert_eq!(instances, process.calls("omp parallel"));
        assert!(process.calls("MPI_Sendrecv") > 10);
    }
}
