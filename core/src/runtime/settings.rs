//! What the process was asked to do, and where it runs. It is read once, at start-up, because the
//! program may later change its directory or clear its environment.

use std::ffi::{OsStr, OsString, c_char};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use waylay_format::cycles;
use waylay_format::launcher::{self, Launch};
use waylay_format::layout::ClockPair;
use waylay_format::settings::{self as names, Ranks};

use super::section::{self, Section};
use crate::loader;

static SETTINGS: OnceLock<Settings> = OnceLock::new();

pub(crate) struct Settings {
    /// The run directory, as an absolute path.
    pub output: PathBuf,
    pub output_was_given: bool,
    pub run: String,
    pub spool: Option<PathBuf>,
    pub temporary: PathBuf,
    pub depth: u32,
    pub count_only: Option<String>,
    pub summary: bool,
    pub trace: bool,
    pub trace_functions: Option<String>,
    pub trace_ranks: Option<Ranks>,
    pub trace_limit: u64,
    pub trace_last: Option<u64>,
    pub triggers: String,
    pub instrumented: bool,
    pub tools: String,
    /// Variables that could not be understood.
    pub complaints: Vec<String>,

    pub launch: Option<Launch>,
    pub host: String,
    pub boot: String,
    pub command: Vec<u8>,
    pub directory: PathBuf,
    pub pid: u32,
    pub standard_error: Option<(u64, u64)>,
    pub counts_cycles: bool,
    pub started: ClockPair,
}

impl Settings {
    /// `None` while the C library itself is still starting.
    #[inline]
    pub fn get() -> Option<&'static Self> {
        unsafe extern "C" {
            static environ: *const *const c_char;
        }
        SETTINGS.get().or_else(|| {
            // SAFETY: the C library defines it.
            let started = unsafe { !environ.is_null() };
            let _section = Section::begin();
            started.then(|| SETTINGS.get_or_init(Self::read))
        })
    }

    pub(super) fn loaded() -> Option<&'static Self> {
        SETTINGS.get()
    }

    fn read() -> Self {
        let mut complaints = Vec::new();
        let line = |path| fs::read_to_string(path).unwrap_or_default().trim().to_owned();
        let directory = env::current_dir().unwrap_or_default();
        let path = |name| variable(name).map(|path| directory.join(path));
        let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());

        let host = line("/proc/sys/kernel/hostname");
        let launch = Launch::detect();
        let mut run = text(names::RUN).or_else(|| launch.as_ref()?.job.clone());
        let mut first_process = std::process::id();
        if run.is_none()
            && let Some(first) = first_preloaded_ancestor()
        {
            first_process = first.pid;
            run = Some(format!("{host}-{}-{}", first.pid, first.birth));
        }
        let command = |pid| fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        let output = path(names::OUTPUT);

        let cycles_allowed =
            parsed(names::CYCLE_COUNTER, names::parse_switch, &mut complaints).unwrap_or(true);
        let clock_source = line("/sys/devices/system/clocksource/clocksource0/current_clocksource");
        let counts_cycles = cycles_allowed && clock_source == cycles::CLOCK_SOURCE;
        let trace_last = parsed(names::TRACE_LAST, names::parse_size, &mut complaints);
        let triggers = parsed(names::TRIGGERS, names::parse_triggers, &mut complaints).unwrap_or_default();
        let started = read_clocks(counts_cycles);
        Self {
            output_was_given: output.is_some(),
            output: output
                .unwrap_or_else(|| directory.join(default_output(&command(first_process))))
                .components()
                .collect(),
            run: run.unwrap_or_else(|| format!("{host}-{first_process}-{}", started.realtime)),
            spool: path(names::SPOOL),
            temporary: directory.join(env::temp_dir()),
            depth: parsed(names::DEPTH, names::parse_depth, &mut complaints).unwrap_or(0),
            count_only: text(names::COUNT_ONLY),
            summary: parsed(names::SUMMARY, names::parse_switch, &mut complaints).unwrap_or(true),
            trace: parsed(names::TRACE, names::parse_switch, &mut complaints)
                .unwrap_or(trace_last.is_some() && triggers.is_empty()),
            trace_last,
            triggers,
            trace_functions: text(names::TRACE_FUNCTIONS),
            trace_ranks: parsed(names::TRACE_RANKS, str::parse, &mut complaints),
            trace_limit: parsed(names::TRACE_LIMIT, names::parse_size, &mut complaints)
                .unwrap_or(names::DEFAULT_TRACE_LIMIT),
            instrumented: parsed(names::INSTRUMENTED, names::parse_switch, &mut complaints).unwrap_or(false),
            tools: text(names::TOOLS).unwrap_or_default(),
            complaints,
            launch,
            host,
            boot: line("/proc/sys/kernel/random/boot_id"),
            command: command(std::process::id()),
            pid: std::process::id(),
            standard_error: section::identity(libc::STDERR_FILENO),
            counts_cycles,
            started,
            directory,
        }
    }

    /// Whether the process with this rank is to be traced from its start.
    pub(super) fn traces(&self, rank: Option<u32>) -> bool {
        self.trace && self.may_trace(rank)
    }

    /// Whether this rank is among those chosen for tracing. A process with none counts as rank 0.
    pub(super) fn may_trace(&self, rank: Option<u32>) -> bool {
        let rank = rank.or(self.launch.as_ref().map(|launch| launch.rank)).unwrap_or(0);
        self.trace_ranks.as_ref().is_none_or(|ranks| ranks.contains(rank))
    }

    pub(super) fn ticks(&self) -> u64 {
        if self.counts_cycles { cycles::read() } else { system_ticks() }
    }

    pub(super) fn clocks(&self) -> ClockPair {
        read_clocks(self.counts_cycles)
    }
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn parsed<T>(name: &str, parse: fn(&str) -> Result<T, String>, complaints: &mut Vec<String>) -> Option<T> {
    let value = variable(name)?;
    parse(&value.to_string_lossy())
        .map_err(|why| complaints.push(format!("ignored {name}={value:?}: {why}")))
        .ok()
}

/// `waylay-` and the name of the program in a command line.
fn default_output(command: &[u8]) -> OsString {
    let program = command.split(|&byte| byte == 0).next().unwrap_or_default();
    let name = Path::new(OsStr::from_bytes(program)).file_name().unwrap_or(OsStr::new("program"));
    OsString::from_vec([b"waylay-", name.as_bytes()].concat())
}

/// The process that the user started with this preload. It and its descendants are one run.
fn first_preloaded_ancestor() -> Option<launcher::Process> {
    let preload = |pid: u32| {
        let environment = fs::read(format!("/proc/{pid}/environ")).ok()?;
        let variables = environment.split(|&byte| byte == 0);
        let find = |prefix: &[u8]| {
            variables.clone().find(|variable| variable.starts_with(prefix)).map(<[u8]>::to_vec)
        };
        Some((find(b"LD_PRELOAD=")?, find(b"WAYLAY_OUTPUT=")))
    };
    let ours = preload(std::process::id());
    let mut ancestors = launcher::ancestors();
    let this = ancestors.next();
    ancestors.take_while(|ancestor| ours.is_some() && preload(ancestor.pid) == ours).last().or(this)
}

fn nanoseconds(clock: libc::clockid_t) -> u64 {
    type ClockGettime = unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> i32;
    // A tool may wrap `clock_gettime`, and timing a call must not call a wrapper.
    static REAL: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    let mut real = REAL.load(std::sync::atomic::Ordering::Relaxed);
    if real == 0 {
        real = loader::any_definition(b"libc.so", b"clock_gettime")
            .unwrap_or(libc::clock_gettime as ClockGettime as usize);
        REAL.store(real, std::sync::atomic::Ordering::Relaxed);
    }
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: that is the function's signature, and the pointer is valid.
    unsafe { std::mem::transmute::<usize, ClockGettime>(real)(clock, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Ticks where the cycle counter cannot be trusted.
pub(super) extern "C" fn system_ticks() -> u64 {
    nanoseconds(libc::CLOCK_MONOTONIC_RAW)
}

fn read_clocks(counts_cycles: bool) -> ClockPair {
    let realtime = nanoseconds(libc::CLOCK_REALTIME);
    if !counts_cycles {
        let ticks = system_ticks();
        return ClockPair { ticks, monotonic: ticks, realtime };
    }
    // The thread may be preempted between the two clocks, so the tightest of a few readings counts.
    let readings = (0..3).map(|_| (cycles::read(), system_ticks(), cycles::read()));
    let (before, monotonic, after) =
        readings.min_by_key(|(before, _, after)| after.wrapping_sub(*before)).unwrap_or_default();
    ClockPair { ticks: before.midpoint(after), monotonic, realtime }
}
