//! What the command says about itself.

use std::fs;

use test_support::{Execute, Scratch, Waylay};

fn subcommands(waylay: &Waylay) -> Vec<String> {
    let help = waylay.command().arg("--help").succeeds().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

#[test]
fn each_subcommand_has_examples_and_a_man_page() {
    let scratch = Scratch::new();
    let waylay = Waylay::new(env!("CARGO_BIN_EXE_waylay"), &scratch);
    waylay.command().args(["man", "-o", "man/man1"]).succeeds();
    let names = subcommands(&waylay);
    assert!(names.contains(&"run".to_owned()), "{names:?}");
    for name in names {
        let help = waylay.command().args([&name, "--help"]).succeeds().stdout;
        assert!(help.contains("Examples:\n"), "{help}");
        let page = fs::read_to_string(scratch.join(format!("man/man1/waylay-{name}.1"))).unwrap();
        assert!(page.contains(&format!(".TH waylay-{name} 1")) && page.contains("Examples:"), "{page}");
    }
}

#[test]
fn bash_completes_a_flag() {
    let scratch = Scratch::new();
    let waylay = Waylay::new(env!("CARGO_BIN_EXE_waylay"), &scratch);
    scratch.write("completions", waylay.command().args(["completions", "bash"]).succeeds().stdout);
    let press_tab = "source completions; COMP_WORDS=(waylay run --count); COMP_CWORD=2; \
                     _waylay waylay --count run; echo $COMPREPLY";
    assert_eq!(scratch.command("bash").args(["-c", press_tab]).succeeds().stdout, "--count-only\n");
}
