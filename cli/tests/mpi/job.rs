//! Runs a program that states what waylay must say about it (see `expect.h`), and compares.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{Execute, Mpi, Process, Report, Scratch, Waylay};

pub struct Job {
    pub mpi: Mpi,
    pub scratch: Scratch,
    /// A line that the compiler's debug information gives to calls that it has lost track of.
    pub stray_line: Option<u64>,
}

/// The calls from each line, and the bytes sent and received.
type Figures = (BTreeMap<u64, u64>, (u64, u64));

pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mpi").join(name)
}

impl Job {
    pub fn new(mpi: Mpi) -> Self {
        Self { mpi, scratch: Scratch::new(), stray_line: None }
    }

    pub fn waylay(&self) -> Waylay<'_> {
        Waylay::new(env!("CARGO_BIN_EXE_waylay"), &self.scratch)
    }

    pub fn compile(&self, name: &str, flags: &[&str]) -> PathBuf {
        self.mpi.compile(&self.scratch, source(name), flags)
    }

    /// `waylay run -o out -- mpirun -n RANKS`.
    pub fn command(&self, ranks: u32) -> Command {
        let mut command = self.waylay().run("out");
        self.mpi.launch(command.arg("--"), ranks);
        command
    }

    pub fn report(&self) -> Report {
        self.waylay().report("out")
    }

    /// Runs a program to its end, and requires a report with no more and no less than it states.
    #[track_caller]
    pub fn run_exactly(&self, command: &mut Command, ranks: u32) -> Report {
        command.succeeds();
        let report = self.report();
        assert_eq!(report.warnings(), [""; 0]);
        assert_eq!(report.processes().len(), ranks as usize);
        for rank in 0..ranks {
            assert_eq!(report.rank(rank)["complete"], true);
            self.assert_exact(&report, rank);
        }
        report
    }

    #[track_caller]
    pub fn assert_exact(&self, report: &Report, rank: u32) {
        let (mut expected, reported) = (self.expected(rank), reported(report.rank(rank)));
        for (name, (lines, _)) in &mut expected {
            if let Some(line) =
                self.stray_line.filter(|line| reported.get(name).is_some_and(|it| it.0.contains_key(line)))
            {
                *lines = [(line, lines.values().sum())].into();
            }
        }
        let differences: BTreeMap<_, _> = (expected.keys().chain(reported.keys()))
            .map(|name| (name, (expected.get(name), reported.get(name))))
            .filter(|(_, (expected, reported))| expected != reported)
            .map(|(name, (expected, reported))| {
                (name, format!("expected {expected:?}, reported {reported:?}"))
            })
            .collect();
        assert!(differences.is_empty(), "rank {rank}: {differences:#?}");
    }

    fn expected(&self, rank: u32) -> BTreeMap<String, Figures> {
        let mut functions = BTreeMap::<_, Figures>::new();
        for statement in fs::read_to_string(self.scratch.join(format!("expected.{rank}"))).unwrap().lines() {
            let (name, numbers) = statement.trim().split_once(' ').unwrap();
            let numbers: Vec<u64> =
                numbers.split_whitespace().map(|number| number.parse().unwrap()).collect();
            let (lines, (sent, received)) = functions.entry(name.to_owned()).or_default();
            *lines.entry(numbers[0]).or_default() += 1;
            *sent += numbers[1];
            *received += numbers[2];
        }
        functions
    }
}

fn reported(process: Process) -> BTreeMap<String, Figures> {
    let figures = |name| {
        let mut lines = BTreeMap::new();
        for site in process.sites(name) {
            *lines.entry(site["line"].as_u64().unwrap_or(0)).or_default() += site["calls"].as_u64().unwrap();
        }
        (lines, process.bytes(name))
    };
    let called = process.counts().into_iter().filter(|&(_, calls)| calls > 0);
    called.map(|(name, _)| (name.to_owned(), figures(name))).collect()
}
