//! The start and the end of a process image.

use std::ffi::{OsStr, c_int, c_void};
use std::fs::{self, OpenOptions};
use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Once;

use waylay_format::directory::{PROCESS_EXTENSION, SPOOLED_EXTENSION};
use waylay_format::layout::{Header, state};

use super::process::{self, Process};
use super::section::Section;
use super::settings::Settings;
use super::store::{self, PathBuffer};
use super::{hooks, summary, thread};
use crate::{arch, loader};

unsafe extern "C" {
    fn __cxa_atexit(run: extern "C" fn(*mut c_void), data: *mut c_void, library: *mut c_void) -> c_int;
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn construct() {
        (arch::core().initialise)();
        crate::unobserved(loader::stay_loaded);
    }
    construct
};

/// Nothing depends on this having run: another library's constructor may call a wrapper first.
pub(super) extern "C" fn initialise() {
    static DONE: Once = Once::new();
    if DONE.is_completed() {
        return;
    }
    let _section = Section::begin();
    DONE.call_once(|| {
        loader::note_initial_modules();
        loader::hide_absent_functions();
        process::drop_anchor();
        if let Some(settings) = Settings::get().filter(|settings| settings.output_was_given) {
            mark_replaced_images(settings);
        }
        // SAFETY: both handlers are functions of a library that stays loaded. Registered for no
        // library, the first runs after all libraries' destructors, whose calls thus count.
        unsafe {
            __cxa_atexit(finish, std::ptr::null_mut(), std::ptr::null_mut());
            libc::pthread_atfork(None, None, Some(forget_parent));
        }
    });
}

extern "C" fn forget_parent() {
    process::wipe_anchor();
    thread::wipe_current();
}

/// An image that called `exec` ran no exit handler, yet ended in good order.
fn mark_replaced_images(settings: &Settings) {
    let mut path = PathBuffer::new();
    for sequence in 0.. {
        let folder = path.truncate(0).push(settings.output.as_os_str().as_bytes());
        store::file_name(folder, settings, sequence, PROCESS_EXTENSION);
        let home = path.as_path();
        if home.exists() {
            mark_if_replaced(home, settings);
            continue;
        }
        let Ok(spooled) = fs::read(home.with_extension(SPOOLED_EXTENSION)) else { return };
        let spooled = Path::new(OsStr::from_bytes(&spooled));
        if mark_if_replaced(spooled, settings).is_some() {
            store::move_home(spooled, home);
        }
    }
}

/// The file may be that of an earlier process with our id, or our own if a constructor made a call.
fn mark_if_replaced(path: &Path, settings: &Settings) -> Option<()> {
    let file = OpenOptions::new().read(true).write(true).open(path).ok()?;
    let word = |offset: usize| {
        let mut bytes = [0; 8];
        file.read_exact_at(&mut bytes, offset as u64).ok().map(|()| u64::from_le_bytes(bytes))
    };
    let is_replaced = word(offset_of!(Header, birth))? == store::birth()
        && word(offset_of!(Header, first.ticks))? != settings.started.ticks;
    is_replaced
        .then(|| file.write_all_at(&state::REPLACED.to_le_bytes(), offset_of!(Header, state) as u64))?
        .ok()
}

extern "C" fn finish(_: *mut c_void) {
    let Some(process) = Process::existing() else { return };
    hooks::finish_tools(process);
    let section = Section::begin();
    thread::count_abandoned(process, &section);
    warn_of_idle_patterns(process, &section);
    let counters = {
        let mut state = process.lock(&section);
        state.store.read_clocks(process.settings);
        state.store.close(process.settings);
        state.counters
    };
    if process.settings.summary && super::rank() <= 0 {
        summary::print(process, counters, &section);
    }
}

/// A mistyped name would otherwise go on being timed, and nobody would know.
fn warn_of_idle_patterns(process: &Process, section: &Section) {
    let patterns = process.settings.count_only.iter().flat_map(|list| list.split([',', '|']));
    for pattern in patterns.map(|pattern| pattern.trim().trim_start_matches('!')) {
        if !pattern.is_empty() && !loader::is_declared(pattern.as_bytes()) {
            let text = format!("--count-only names `{pattern}`, which matches no wrapped function");
            process.lock(section).warn(text.as_bytes());
        }
    }
}
