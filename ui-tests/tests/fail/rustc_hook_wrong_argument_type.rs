#![allow(unused)]
use waylay::intercept;
use waylay::tool::{Hooks, Proceed, Skip};

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn crc32(crc: u64, buf: *const u8, len: u32) -> u64;
    fn gzprintf(format: *const u8, ...) -> i32;
}

fn attach(hooks: &mut Hooks) {
    hooks.around::<crc32, ()>(|args| Proceed(args.len = 1.5), |_, _| {});
}

fn main() {}
