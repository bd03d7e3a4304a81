//! The hot path, piece by piece, around functions of the C library that cost next to nothing.
//!
//! The wrappers are linked into this program. `benches/callcost` measures a real preload.

use std::ffi::{c_int, c_long, c_longlong, c_void};
use std::hint::black_box;
use std::process::{Command, ExitCode};
use std::ptr::NonNull;

use criterion::Criterion;
use waylay::{Metric, Span, intercept};

#[intercept(lib = "libc")]
unsafe extern "C" {
    fn toascii(character: c_int) -> c_int;
    #[intercept(sent = number, peer = 1)]
    fn imaxabs(number: c_long) -> c_long;
    #[intercept(untimed)]
    fn ffsll(number: c_longlong) -> c_int;
}

static METRIC: Metric<u64> = Metric::sum("bench", "updates");

fn hot_path(criterion: &mut Criterion) {
    type Plain = unsafe extern "C" fn(c_int) -> c_int;
    let real = waylay::real_symbol("libc", c"toascii").expect("glibc has toascii");
    // SAFETY: that is its signature.
    let real = unsafe { std::mem::transmute::<NonNull<c_void>, Plain>(real) };
    // Called by name, the compiler would replace each of these with its result.
    let (real, timed) = black_box((real, toascii as Plain));
    let with_meaning = black_box(imaxabs as unsafe extern "C" fn(c_long) -> c_long);
    let untimed = black_box(ffsll as unsafe extern "C" fn(c_longlong) -> c_int);
    let span = Span::new("bench", "span");

    // SAFETY: each of the functions takes any number.
    unsafe {
        criterion.bench_function("real function", |b| b.iter(|| real(7)));
        criterion.bench_function("timed call", |b| b.iter(|| timed(7)));
        criterion.bench_function("timed call with bytes and peer", |b| b.iter(|| with_meaning(7)));
        criterion.bench_function("untimed call", |b| b.iter(|| untimed(7)));
        criterion.bench_function("unobserved call", |b| waylay::unobserved(|| b.iter(|| timed(7))));
        span.enter(std::ptr::null(), |_| {});
        criterion.bench_function("timed call inside another", |b| b.iter(|| timed(7)));
        span.leave(|_| {});
    }
    criterion.bench_function("span", |b| {
        b.iter(|| {
            span.enter(std::ptr::null(), |_| {});
            span.leave(|_| {})
        });
    });
    criterion.bench_function("metric", |b| b.iter(|| METRIC.record(black_box(&7), 1)));
}

fn main() -> ExitCode {
    // The core reads its settings before `main`, so they take a second start.
    if std::env::var_os("WAYLAY_OUTPUT").is_none() {
        let output = tempfile::tempdir().expect("a temporary folder");
        let mut again = Command::new(std::env::current_exe().expect("this program's path"));
        again
            .args(std::env::args_os().skip(1))
            .env("WAYLAY_OUTPUT", output.path())
            .env("WAYLAY_SUMMARY", "off");
        return if again.status().is_ok_and(|status| status.success()) {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        };
    }
    let mut criterion = Criterion::default().configure_from_args();
    hot_path(&mut criterion);
    criterion.final_summary();
    ExitCode::SUCCESS
}
