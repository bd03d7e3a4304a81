//! Tasks. The runtime gets a body of ours, and the task's data with a header in front.

use std::alloc::{self, Layout};
use std::ffi::{c_uint, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use waylay::{Forward, Span, intercept};

use super::{Body, Word, around, handled_by, in_program, in_runtime, site_of};
use crate::tasks::{self, Identity};
use crate::{spans, thread};

/// Builds a task's data, at the first address, from what the program passed, at the second.
type Copier = unsafe extern "C-unwind" fn(*mut c_void, *mut c_void);

const HAS_REDUCTIONS: c_uint = 1 << 12;
const IS_DETACHED: c_uint = 1 << 13;

/// A task, as the program describes it to the runtime.
#[derive(Clone, Copy)]
struct Task {
    body: Body,
    data: *mut c_void,
    copier: Option<Copier>,
    size: usize,
    alignment: usize,
}

/// The words at the start of a task's data that the runtime itself uses. The value is their number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lead {
    None = 0,
    /// It writes the handle of a detached task, before the data is copied.
    Handle = 1,
    /// It writes the bounds of a part of a loop, after the data is copied.
    Bounds = 2,
    /// It also reads a third word.
    BoundsAndReductions = 3,
}

#[repr(C)]
struct Header {
    /// Stands in for the [`Lead`].
    words: [Word; 3],
    contents: Contents,
}

#[derive(Clone, Copy)]
struct Contents {
    body: Body,
    copier: Option<Copier>,
    /// The program's data while the copier has yet to run. Else null: the data is at `offset`.
    source: *mut c_void,
    offset: usize,
    lead: Lead,
    identity: Option<Identity>,
}

unsafe extern "C-unwind" fn copy(to: *mut c_void, from: *mut c_void) {
    // SAFETY: both have the size that `with_header` gave, and `from` starts with its header.
    unsafe {
        let Header { words, mut contents } = from.cast::<Header>().read();
        let source = std::mem::take(&mut contents.source);
        if contents.lead == Lead::Handle {
            source.cast::<Word>().write(words[0]);
            contents.lead = Lead::None;
        }
        (&raw mut (*to.cast::<Header>()).contents).write(contents);
        if let Some(copier) = contents.copier {
            in_program(|| copier(to.byte_add(contents.offset), source));
        }
    }
}

unsafe extern "C-unwind" fn run(header: *mut c_void) {
    // SAFETY: the runtime passes what `with_header` or `copy` made, or a copy of its bytes.
    unsafe {
        let Contents { body, source, offset, lead, identity, .. } = (*header.cast::<Header>()).contents;
        // libomp skips the copier of a task that it runs at once.
        let data = if source.is_null() { header.byte_add(offset) } else { source };
        let written = (lead as usize).min(2);
        if written > 0 {
            data.cast::<Word>().copy_from_nonoverlapping(header.cast(), written);
        }
        let (identity, interrupted) = tasks::begin(site_of(body), identity);
        in_program(|| body(data));
        tasks::end(identity, interrupted, false);
    }
}

/// Passes `forward` the same task, with our body and our header.
///
/// # Safety
/// `task` is what the program passed, and its data starts with `lead`.
#[inline(always)]
unsafe fn with_header(task: Task, lead: Lead, identity: Option<Identity>, forward: impl FnOnce(Task)) {
    #[repr(C, align(64))]
    struct Room([u8; 320]);

    let Task { body, data, copier, size, alignment } = task;
    let extended =
        Layout::from_size_align(size, alignment.max(1)).and_then(|it| Layout::new::<Header>().extend(it));
    let Ok((layout, offset)) = extended else { return in_runtime(|| forward(task)) };
    let mut room = MaybeUninit::<Room>::uninit();
    let fits = layout.size() <= size_of::<Room>() && layout.align() <= align_of::<Room>();
    // SAFETY: the block has room for the header and the data, and outlives the runtime's use of it,
    // as the program's own block need only do.
    unsafe {
        let block = if fits { room.as_mut_ptr().cast() } else { waylay::unobserved(|| alloc::alloc(layout)) };
        if block.is_null() {
            return in_runtime(|| forward(task));
        }
        let source = if copier.is_some() { data } else { ptr::null_mut() };
        let contents = Contents { body, copier, source, offset, lead, identity };
        block.cast::<Header>().write(Header { words: [0; 3], contents });
        if !data.is_null() {
            block.copy_from_nonoverlapping(data.cast(), lead as usize * size_of::<Word>());
            if copier.is_none() {
                block.add(offset).copy_from_nonoverlapping(data.cast(), size);
            }
        }
        let copier = copier.map(|_| copy as Copier);
        let ours =
            Task { body: run, data: block.cast(), copier, size: layout.size(), alignment: layout.align() };
        in_runtime(|| forward(ours));
        if !fits {
            waylay::unobserved(|| alloc::dealloc(block, layout));
        }
    }
}

/// # Safety
/// The arguments are the program's.
#[inline(always)]
unsafe fn create<F: Copy>(call: Forward<F>, task: Task, flags: c_uint, forward: impl FnOnce(F, Task)) {
    let site = site_of(task.body);
    let real = call.made_from(site).real();
    let lead = if flags & IS_DETACHED != 0 && !task.data.is_null() { Lead::Handle } else { Lead::None };
    // SAFETY: the caller's promise.
    tasks::create(site, |identity| unsafe {
        with_header(task, lead, Some(identity), |task| forward(real, task))
    });
}

/// # Safety
/// The arguments are the program's.
#[inline(always)]
unsafe fn create_loop<F: Copy>(call: Forward<F>, task: Task, flags: c_uint, forward: impl FnOnce(F, Task)) {
    let site = site_of(task.body);
    let real = call.made_from(site).real();
    let lead = if flags & HAS_REDUCTIONS == 0 { Lead::Bounds } else { Lead::BoundsAndReductions };
    tasks::begin_wait(&spans::TASKLOOP, site);
    // SAFETY: the caller's promise.
    unsafe { with_header(task, lead, None, |task| forward(real, task)) };
    thread::end_wait(&spans::TASKLOOP, |_| {});
}

/// Older compilers pass fewer arguments at the end, and say so in `flags`.
macro_rules! creators {
    ($($handler:ident: $name:ident($($before:ident),*; $($after:ident),*);)*) => {$(
        #[intercept(lib = "openmp")]
        unsafe extern "C" {
            #[intercept(instead = $handler(call, Task { body, data, copier, size, alignment }, flags, |real, task| {
                real(task.body, task.data, task.copier, task.size, task.alignment, $($before,)* flags, $($after),*)
            }))]
            fn $name(
                body: Body, data: *mut c_void, copier: Option<Copier>, size: usize, alignment: usize,
                $($before: Word,)* flags: c_uint, $($after: Word),*
            );
        }
    )*};
}

creators! {
    create: GOMP_task(deferrable; dependences, priority, detach);
    create_loop: GOMP_taskloop(; count, priority, start, end, step);
    create_loop: GOMP_taskloop_ull(; count, priority, start, end, step);
}

#[inline(always)]
fn wait<F: Copy>(call: Forward<F>, forward: impl FnOnce(F), span: &Span) {
    around(call, forward, |site| tasks::begin_wait(span, site), |_, ()| thread::end_wait(span, |_| {}));
}

handled_by!(wait(&spans::TASKWAIT): GOMP_taskwait; ());
handled_by!(wait(&spans::TASKWAIT): GOMP_taskwait_depend; (dependences));
handled_by!(wait(&spans::TASKGROUP): GOMP_taskgroup_end; ());
