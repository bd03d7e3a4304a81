//! Planted waits show under the right name.

use test_support::{Execute, Scratch};

use crate::{Stack, assert_near, assert_small, line, passive, region, waylay};

#[test]
fn each_wait_is_told_from_the_others() {
    for stack in [Stack::Gcc, Stack::Clang] {
        let scratch = Scratch::new();
        let program = stack.compile(&scratch, "waits.c", &[]);
        let outcome = passive(waylay(&scratch).run("out")).arg("--").arg(program).succeeds();
        outcome.says("Parallel region").says("is outside all regions").says("omp critical");
        let naps: Vec<f64> = outcome.stdout.split_whitespace().map(|nap| nap.parse().unwrap()).collect();
        let [first, second, serial, held, task] = naps[..] else { panic!("{outcome}") };
        let report = waylay(&scratch).report("out");
        let process = report.only_process();

        let alternating = region(process, "waits.c", "alternating");
        for (thread, own, other) in [(0, first, second), (1, second, first)] {
            assert_near(&alternating["threads"][thread]["work_seconds"], own);
            assert_near(&alternating["threads"][thread]["imbalance_seconds"], other);
        }
        assert_small(&alternating["synchronisation_seconds"]);

        let contended = region(process, "waits.c", "contended");
        assert_near(&contended["work_seconds"], held);
        assert_near(&contended["synchronisation_seconds"], held);
        assert_small(&contended["imbalance_seconds"]);
        assert_near(&contended["serial_seconds_before"], serial);
        assert_near(&contended["threads"][1]["idle_seconds"], serial);
        let lock = &process["locks"][0];
        assert_eq!((&lock["name"], &lock["requests"]), (&"omp critical".into(), &2.into()));
        assert_eq!(lock["site"]["line"], line("waits.c", "lock"));
        assert_near(&lock["waiting_seconds"], held);
        assert_near(&lock["holding_seconds"], held);

        let late = region(process, "waits.c", "late task");
        assert_near(&late["work_seconds"], task);
        assert_near(&late["imbalance_seconds"], task);

        // Sleeping inside a region is the program's time. The library has only the waits.
        let parallel = process.function("omp parallel")["seconds"].as_f64().unwrap();
        assert!(parallel < task + 0.1, "{parallel}");
        for site in process.sites("omp barrier") {
            assert!(site["file"].as_str().unwrap().ends_with("waits.c"), "{site:#}");
        }
    }
}

#[test]
fn a_job_killed_inside_a_region_keeps_its_waits() {
    for stack in [Stack::Gcc, Stack::Clang] {
        let scratch = Scratch::new();
        let program = stack.compile(&scratch, "killed.c", &[]);
        passive(waylay(&scratch).run("out")).arg("--").arg(program).start().finish();
        let report = waylay(&scratch).report("out");
        let process = report.only_process();
        assert_eq!(process["state"], "killed");
        assert_eq!(process.in_call()[0], "omp parallel");
        let threads = &process["parallel_regions"][0]["threads"];
        assert!(threads[0]["work_seconds"].as_f64().unwrap() >= 0.2, "{threads:#}");
        assert!(threads[1]["imbalance_seconds"].as_f64().unwrap() >= 0.1, "{threads:#}");
    }
}
