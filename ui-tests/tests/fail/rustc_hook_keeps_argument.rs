#![allow(unused)]
use waylay::intercept;
use waylay::tool::{Hooks, Proceed, Skip};

#[intercept(lib = "libz")]
unsafe extern "C" {
    fn crc32(crc: u64, buf: *const u8, len: u32) -> u64;
    fn gzprintf(format: *const u8, ...) -> i32;
}

fn attach(hooks: &mut Hooks) {
    static KEPT: std::sync::Mutex<Option<&'static u32>> = std::sync::Mutex::new(None);
    hooks.before::<crc32>(|args| *KEPT.lock().unwrap() = Some(&args.len));
    hooks.around::<crc32, &u32>(|args| Proceed(&args.len), |_, _| {});
}

fn main() {}
