//! Tools that show the tests what hooks see. Each writes its lines on standard error.

use std::ffi::{c_int, c_uint, c_ulong};
use std::io::Write;
use std::time::Duration;

use waylay::intercept;
use waylay::tool::{Error, Hooks, Options, Proceed, Skip, Tool};

#[intercept(lib = "libz")]
unsafe extern "C" {
    #[intercept(sent = len)]
    pub fn crc32(crc: c_ulong, buf: *const u8, len: c_uint) -> c_ulong;
    pub fn adler32(adler: c_ulong, buf: *const u8, len: c_uint) -> c_ulong;
    #[intercept(untimed)]
    pub fn zlibVersion();
}

// Declared again, apart from the built-in wrapper that takes the calls.
#[intercept(lib = "libmpi")]
unsafe extern "C" {
    pub fn MPI_Barrier(comm: usize) -> c_int;
    pub fn MPI_Finalize(no_such_argument: usize) -> c_int;
}

fn say(line: String) {
    std::io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

#[derive(Options)]
struct Probe {
    /// What to do
    act: String,
    /// The first word of each line
    #[option(default = "probe")]
    label: String,
}

impl Tool for Probe {
    const NAME: &str = "probe";
    const DESCRIPTION: &str = "Shows what hooks see";
    type Options = Self;

    fn new(options: Self) -> Result<Self, Error> {
        Ok(options)
    }

    fn attach(&'static self, hooks: &mut Hooks) {
        let label = &self.label;
        match &*self.act {
            "barrier" => hooks.around::<MPI_Barrier, _>(
                move |_| {
                    say(format!("{label} before"));
                    Proceed(())
                },
                move |(), outcome| say(format!("{label} after {}", outcome.result)),
            ),
            "misdeclared" => hooks.before::<MPI_Finalize>(|_| say("misdeclared hook ran".to_owned())),
            "watch" => {
                hooks.before::<crc32>(move |args| say(format!("{label} before len={}", args.len)));
                hooks.after::<crc32>(move |_, outcome| {
                    say(format!("{label} after {:x} sent={}", outcome.result, outcome.bytes_sent))
                });
            }
            "shorten" => hooks.around::<crc32, _>(
                |args| {
                    args.len = 1;
                    Proceed(())
                },
                |(), _| {},
            ),
            // The state is larger than the room that a call has for it.
            "replace" => hooks.around::<crc32, _>(
                |args| Proceed([c_ulong::from(args.len); 100]),
                |kept, outcome| outcome.result = kept.iter().sum(),
            ),
            "skip" => hooks.around::<crc32, ()>(
                |_| Skip(7),
                |(), _| say("the skipping hook's second half ran".to_owned()),
            ),
            "meddle" => hooks.after::<crc32>(|args, outcome| {
                // SAFETY: the program's own buffer.
                unsafe { adler32(1, args.buf, args.len) };
                std::thread::sleep(Duration::from_millis(200));
                // This fails, and so sets errno.
                assert!(
                    std::fs::metadata("/no/such/file").is_err()
                        && outcome.elapsed < Duration::from_millis(200)
                );
            }),
            "panic" => hooks.before::<crc32>(|args| panic!("no checksums of {} bytes", args.len)),
            other => panic!("no act {other}"),
        }
    }

    fn start(&self) {
        say(format!("{} start", self.label));
    }

    fn finish(&self) {
        say(format!("{} finish", self.label));
    }
}

waylay::register_tool!(Probe);
