//! Our list of functions against what the installed libraries export and declare.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use object::{Object, ObjectSymbol, SymbolKind};
use test_support::{Execute, Mpi};

use crate::job::Job;

/// Why a name that a C library exports has no wrapper.
fn reason_for_leaving_out(name: &str) -> Option<&'static str> {
    if name.ends_with("_FN") || name == "MPI_CONVERSION_FN_NULL" {
        Some("a predefined Fortran callback: the library calls it, and compares its address")
    } else if name.ends_with("_F90") {
        Some("a helper of Open MPI's own Fortran module")
    } else if name == "MPI_Session_set_info" {
        Some("exported by Open MPI 5, but in no standard")
    } else {
        None
    }
}

fn exports(library: &Path) -> BTreeSet<String> {
    let bytes = fs::read(library).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let functions = file.dynamic_symbols().filter(|it| it.is_definition() && it.kind() == SymbolKind::Text);
    functions.map(|symbol| symbol.name().unwrap().to_owned()).collect()
}

/// The exports of the library that `waylay run` preloads.
fn our_exports() -> BTreeSet<String> {
    let job = Job::new(Mpi::OpenMpi4);
    let outcome = job.waylay().run("out").args(["--only", "mpi", "--", "printenv", "LD_PRELOAD"]).succeeds();
    exports(Path::new(
        outcome.stdout.trim().split([':', ' ']).find(|path| path.contains("waylay_mpi")).unwrap(),
    ))
}

#[test]
fn every_c_function_is_wrapped_or_has_a_reason() {
    let in_c = |names: BTreeSet<String>| names.into_iter().filter(|name| name.starts_with("MPI_"));
    let ours = our_exports();
    let theirs = Mpi::ALL.into_iter().flat_map(|mpi| in_c(exports(&mpi.library())));
    let wanted: BTreeSet<_> = theirs.filter(|name| reason_for_leaving_out(name).is_none()).collect();
    let wrapped: BTreeSet<_> = in_c(ours.clone()).collect();
    assert_eq!(wanted.symmetric_difference(&wrapped).collect::<Vec<_>>(), [""; 0]);

    let is_conversion =
        |name: &str| ["c2f", "f2c", "c2f08", "f082c", "toint", "fromint"].iter().any(|it| name.ends_with(it));
    let odd: Vec<_> =
        wrapped.iter().filter(|name| ours.contains(&format!("P{name}")) == is_conversion(name)).collect();
    assert_eq!(odd, [""; 0], "all but the conversions have a PMPI name");
}

#[test]
fn every_fortran_name_of_a_wrapped_function_is_wrapped() {
    let ours = our_exports();
    let stems: BTreeSet<_> =
        ours.iter().filter(|name| name.starts_with("MPI_")).map(|it| it.to_lowercase()).collect();
    let open_mpi = ["libmpi_mpifh.so", "libmpi_usempi_ignore_tkr.so", "libmpi_usempif08.so"];
    let mut checked = 0;
    for (mpi, libraries) in [
        (Mpi::OpenMpi4, &open_mpi[..]),
        (Mpi::OpenMpi5, &open_mpi),
        (Mpi::Mpich4, &["libmpichfort.so"]),
        (Mpi::Mpich5, &["libmpifort.so"]),
    ] {
        for name in libraries.iter().flat_map(|library| exports(&mpi.library_folder().join(library))) {
            let endings = ["_", "__", "_f08_", "_f08ts_", "_f08_large_", "_f08ts_large_", "_cptr_"];
            if endings.iter().filter_map(|ending| name.strip_suffix(ending)).any(|stem| stems.contains(stem))
            {
                assert!(ours.contains(&name), "{name} of {mpi:?}");
                checked += 1;
            }
        }
    }
    assert!(checked > 4000, "{checked}");
}
