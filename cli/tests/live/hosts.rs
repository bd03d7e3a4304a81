//! A job on three hosts that are network namespaces, each with a run directory of its own.

use std::fs;
use std::path::{self, PathBuf};
use std::process::Command;

use test_support::{Execute, Report, Running, Scratch, wait_until};

use crate::windows::rightly_paired;
use crate::{MPI, waylay};

const HOSTS: &str = "10.77.0.1,10.77.0.2,10.77.0.3";

fn script(name: &str) -> PathBuf {
    path::absolute(format!("tests/trace/{name}")).unwrap()
}

/// A command on the head node of the cluster that `head` holds.
fn on(head: &Running, scratch: &Scratch) -> Command {
    let mut command = scratch.command("nsenter");
    command.envs(waylay(scratch).command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.args(["--user", "--mount", "--net", "--preserve-credentials", "--wd", "--target"]);
    command.arg(head.pid().to_string()).arg(waylay(scratch).binary());
    MPI.configure(&mut command).env("OMPI_MCA_plm_rsh_agent", script("login"));
    command.env("OMPI_MCA_plm_rsh_no_tree_spawn", "1");
    command.env("OMPI_MCA_orte_tmpdir_base", scratch.path());
    command
}

#[test]
fn a_job_on_private_disks_is_watched_and_steered() {
    let scratch = Scratch::new();
    MPI.compile(&scratch, "tests/live/ring.c", &["-no-pie", "-fPIC"]);
    for folder in ["local", "disks/node1", "disks/node2", "disks/node3"] {
        fs::create_dir_all(scratch.join(folder)).unwrap();
    }
    let mut head = scratch.command("unshare");
    head.args(["--map-root-user", "--mount", "--net"]).arg(script("cluster"));
    let mut head = head.args(["sh", "-c", "echo ready; exec sleep 600"]).start();
    head.wait_for_output("ready");
    let mut job = on(&head, &scratch);
    MPI.launch(job.args(["run", "--summary=off", "-o", "local/out", "--"]), 3);
    let mut job = job.args(["--host", HOSTS, "./ring"]).env("OMPI_MCA_btl", "self,tcp").start();

    let login = format!("{} {{host}}", script("login").display());
    let through_login = ["--via", &login, "--hosts", HOSTS];
    let top = |options: &[&str]| on(&head, &scratch).args(["top", "local/out"]).args(options).outcome();
    let sends = |reach: &[&str]| {
        let report = Report::parse(&top(&[&["--format", "json"], reach].concat()).success().stdout);
        assert!(report.processes().iter().all(|process| process["state"] == "running"));
        assert_eq!(report.rank(2)["host"], "node3");
        assert_eq!(report.rank(2).sites("MPI_Send")[0]["line"], 21);
        report.rank(2).calls("MPI_Send")
    };
    job.wait_for_output("looping");
    let control = |words: &[&str]| {
        on(&head, &scratch)
            .args(["control", "local/out", "--timeout", "2min"])
            .args(words)
            .args(through_login)
            .succeeds()
    };
    control(&["trace", "on"]).prints("ranks 0-2 acknowledged");
    let before = sends(&through_login);
    let launcher = format!("{} -n 3 --host {HOSTS}", MPI.program("mpirun").display());
    wait_until("counts have risen", || sends(&["--via", &launcher]) > before + 20);
    control(&["trace", "off", "--ranks", "1-2"]).prints("ranks 1-2 acknowledged");
    top(&through_login).prints("2 running, 1 tracing");
    top(&["--via", &login, "--hosts", "10.77.0.1,10.77.0.9"])
        .says("10.77.0.9: `")
        .says("no data from ranks 1-2");

    let mut viewer = on(&head, &scratch);
    viewer.args(["top", "local/out", "-o", "view.txt", "--interval", "100ms"]).args(through_login);
    let viewer = viewer.start();
    wait_until("the viewer has looked", || scratch.join("view.txt").exists());
    crate::stop(&scratch, job);
    viewer.finish().success();
    assert!(fs::read_to_string(scratch.join("view.txt")).unwrap().contains("3 finished"));

    scratch.command("sh").args(["-c", "mkdir all && cp disks/*/out/*.waylay all"]).succeeds();
    assert!(rightly_paired(&scratch, "all") >= 3 * 15);
}
