//! Debian's libraries, wrapped with one command and no edits.

use std::process::Command;

use test_support::{Execute, Mpi, Scratch};

use crate::{generated, profile, profiler, waylay};

#[test]
fn a_boomeramg_solve_has_exact_counts_and_mpi_inside() {
    let scratch = Scratch::new();
    let (library, said) = profiler(&scratch, &["/usr/include/hypre/HYPRE_parcsr_ls.h", "--lib", "libHYPRE"]);
    said.says("for mpi.h");
    assert!(!generated(&scratch, "src/lib.rs").contains("mod mpi"));

    let mpi = Mpi::OpenMpi4;
    let program = mpi.compile(&scratch, "tests/wrap/boomeramg.c", &["-I/usr/include/hypre", "-lHYPRE"]);
    let solve = |command: &mut Command| {
        command.arg(&program).args(["20", "3"]).env("OPENBLAS_NUM_THREADS", "1").succeeds()
    };
    let plain = solve(&mut mpi.mpirun(&scratch, 2));
    let observed = solve(mpi.launch(waylay(&scratch).run("run").arg("--preload").arg(library).arg("--"), 2));
    assert_eq!(observed.prints("iterations").stdout, plain.stdout);

    let report = waylay(&scratch).report("run");
    for process in [report.rank(0), report.rank(1)] {
        for (name, calls) in [
            ("HYPRE_Init", 1),
            ("HYPRE_IJMatrixSetValues", 200),
            ("HYPRE_IJVectorCreate", 2),
            ("HYPRE_BoomerAMGSetup", 1),
            ("HYPRE_BoomerAMGSolve", 3),
            ("HYPRE_BoomerAMGDestroy", 1),
            ("MPI_Init", 1),
        ] {
            assert_eq!(process.calls(name), calls, "{name}");
        }
        for name in ["MPI_Allreduce", "MPI_Isend", "MPI_Waitall"] {
            assert!(
                process.sites(name).iter().any(|site| site["inside"] == "HYPRE_BoomerAMGSolve"),
                "{name}"
            );
        }
        let solve = process.function("HYPRE_BoomerAMGSolve");
        assert_eq!(solve["library"], "libHYPRE");
        assert!(solve["self_seconds"].as_f64().unwrap() < solve["seconds"].as_f64().unwrap());
    }
}

#[test]
fn zlib() {
    let scratch = Scratch::new();
    let (library, said) = profiler(&scratch, &["/usr/include/zlib.h", "--lib", "libz"]);
    said.says("gzprintf: variadic").says("left out: macro").says("deflateInit\n");
    // zconf.h includes unistd.h.
    assert!(generated(&scratch, "src/lib.rs").ends_with("\n\npub mod types;\npub mod zlib;\n"));

    let needed = scratch.command("readelf").arg("-d").arg(&library).succeeds();
    assert!(!needed.prints("NEEDED").stdout.contains("libz"), "{needed}");

    let report = profile(&scratch, &library, &scratch.compile("cc", "tests/wrap/zlib.c", &["-lz"]));
    let counts =
        ["compress2", "uncompress", "gzopen", "gzprintf", "gzgets"].map(|it| report.only_process().calls(it));
    assert_eq!(counts, [5, 5, 2, 3, 4]);
}

#[test]
fn sqlite() {
    let scratch = Scratch::new();
    let (library, _) = profiler(&scratch, &["sqlite3.h", "--lib", "sqlite3"]);
    let report = profile(&scratch, &library, &scratch.compile("cc", "tests/wrap/sqlite.c", &["-lsqlite3"]));
    let counts =
        ["sqlite3_open", "sqlite3_bind_double", "sqlite3_close"].map(|it| report.only_process().calls(it));
    assert_eq!(counts, [1, 10, 1]);
    assert!(report.only_process().calls("sqlite3_mprintf") >= 1);
}

#[test]
fn hdf5() {
    let scratch = Scratch::new();
    let (library, _) = profiler(&scratch, &["/usr/include/hdf5/serial/hdf5.h", "--lib", "libhdf5"]);
    let program =
        scratch.compile("cc", "tests/wrap/hdf5.c", &["-I/usr/include/hdf5/serial", "-lhdf5_serial"]);
    let report = profile(&scratch, &library, &program);
    // `H5Dcreate` is a macro for `H5Dcreate2`.
    let counts = ["H5Fcreate", "H5Dcreate2", "H5Dwrite", "H5Dread"].map(|it| report.only_process().calls(it));
    assert_eq!(counts, [1, 1, 4, 1]);
}

#[test]
fn fftw() {
    let scratch = Scratch::new();
    let (library, _) = profiler(&scratch, &["/usr/include/fftw3.h", "--lib", "libfftw3"]);
    let program = scratch.compile("cc", "tests/wrap/fftw.c", &["-lfftw3", "-lfftw3l"]);
    let report = profile(&scratch, &library, &program);
    let counts =
        ["fftw_plan_dft_1d", "fftw_execute", "fftwl_execute"].map(|it| report.only_process().calls(it));
    assert_eq!(counts, [1, 7, 1]);
}

#[test]
fn kokkos_shows_allocations_and_fences() {
    let scratch = Scratch::new();
    let (library, said) =
        profiler(&scratch, &["/usr/include/trilinos/Kokkos_Core.hpp", "--lib", "libtrilinos_kokkoscore"]);
    said.says("left out: template").says("left out: inline").says("non-trivial class").says("left-out.txt");
    assert!(generated(&scratch, "left-out.txt").contains("    Kokkos::parallel_for\n"));

    let flags = ["-I/usr/include/trilinos", "-ltrilinos_kokkoscore"];
    let report = profile(&scratch, &library, &scratch.compile("c++", "tests/wrap/kokkos.cpp", &flags));
    let process = report.only_process();
    let from_main = |name: &str| -> u64 {
        let sites = process.sites(name).iter().filter(|site| site["function"] == "main");
        sites.map(|site| site["calls"].as_u64().unwrap()).sum()
    };
    assert_eq!(from_main("Kokkos::initialize(int&, char**)"), 1);
    assert_eq!(from_main("Kokkos::fence()"), 4);
    assert_eq!(from_main("Kokkos::HostSpace::allocate(unsigned long) const"), 1);
    assert_eq!(from_main("Kokkos::HostSpace::deallocate(void*, unsigned long) const"), 1);
    // Each view allocates from inside the library.
    assert!(
        process.calls("Kokkos::HostSpace::allocate(char const*, unsigned long, unsigned long) const") >= 4
    );
}
