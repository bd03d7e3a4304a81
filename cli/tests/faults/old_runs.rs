//! A run directory opens for ever. `format-1` is a traced run of `job.c`; never record it anew.

use test_support::{Execute, Scratch, Waylay};

use crate::lab::source;

#[test]
fn a_run_of_the_first_format_still_opens() {
    let scratch = Scratch::new();
    let (waylay, run) = (Waylay::new(env!("CARGO_BIN_EXE_waylay"), &scratch), source("faults/format-1"));
    let report = waylay.report(&run);
    let (sender, receiver) = (report.rank(0), report.rank(1));
    assert_eq!((sender.calls("MPI_Ssend"), sender.bytes("MPI_Ssend")), (5, (20, 0)));
    assert_eq!((receiver.calls("MPI_Wait"), receiver.bytes("MPI_Wait")), (5, (0, 20)));
    assert!(sender["complete"] == true && receiver["complete"] == true);

    waylay.command().arg("export").arg(&run).args(["--format", "otf2", "-o", "archive"]).succeeds();
    let events = scratch.command("otf2-print").arg("archive/traces.otf2").succeeds().stdout;
    let count = |kind| events.lines().filter(|line| line.split(' ').next() == Some(kind)).count();
    assert_eq!(["MPI_SEND", "MPI_IRECV", "RMA_PUT"].map(count), [5, 5, 2]);
}
