//! Seeded nonsense as the values of options and variables.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use test_support::Execute;

use crate::fuzz_rounds;
use crate::lab::{Build, Lab, OUT, Seeded};

fn nonsense(random: &mut Seeded) -> OsString {
    let pieces: Vec<&[u8]> =
        b"0 1 - , : = * ! . e ; % \n \xff \xc3\xa9 G ms s inf nan 4294967295 99999999999999999999 log match \
          tick tick:call= tick:longer= ,trace= 1e300"
            .split(|&byte| byte == b' ')
            .collect();
    OsString::from_vec(
        (0..random.below(5)).flat_map(|_| pieces[random.below(pieces.len())]).copied().collect(),
    )
}

#[test]
fn no_value_of_a_variable_disturbs_the_program_or_loses_a_call() {
    let lab = Lab::new("faults/storage.c");
    let mut random = Seeded(4);
    let names = "RUN DEPTH SUMMARY TOOLS TRACE TRACE_FUNCTIONS TRACE_RANKS TRACE_LIMIT INSTRUMENTED \
                 CYCLE_COUNTER COUNT_ONLY TRACE_LAST TRIGGERS";
    for _ in 0..fuzz_rounds(30) {
        let mut program = lab.observed("midway nothing", Build::Debug);
        program.envs(names.split(' ').map(|name| (format!("WAYLAY_{name}"), nonsense(&mut random))));
        assert_eq!(program.succeeds().stdout, "done\n");
        assert_eq!(lab.report().only_process().calls("tick"), 1020);
    }
}

#[test]
fn no_value_of_an_option_makes_the_command_panic() {
    let lab = Lab::new("faults/storage.c").with("WAYLAY_TRACE", "on");
    lab.observed("midway nothing", Build::Debug).succeeds();
    let mut random = Seeded(5);
    let export = ["export", OUT, "--format", "perfetto", "-o", "-"];
    let commands: [(&[&str], &str, &[&str]); 7] = [
        (&["report", OUT], "rank sort format", &[]),
        (&export, "from to rank world", &[]),
        (&["run"], "depth only tool trace-limit trace-ranks trace-last trigger count-only", &["--", "true"]),
        (&["analyze", OUT], "world rules", &[]),
        (&["diff", OUT, OUT], "fail-above", &[]),
        (&["top", OUT, "--once"], "interval format", &[]),
        (&["control", OUT, "pause"], "ranks timeout", &[]),
    ];
    for (before, options, after) in commands {
        for option in options.split(' ').cycle().take(fuzz_rounds(10 * options.split(' ').count())) {
            let mut word = OsString::from(format!("--{option}="));
            word.push(nonsense(&mut random));
            let outcome = lab.waylay().command().args(before).arg(word).args(after).outcome();
            let refused =
                outcome.status.code().is_some_and(|code| code != 101) && outcome.stderr.contains("error");
            assert!(
                (outcome.status.success() || refused) && !outcome.stderr.contains("unexpected argument"),
                "{outcome}"
            );
        }
    }
}
