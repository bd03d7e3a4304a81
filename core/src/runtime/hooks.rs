//! The stack of tools, and which of their hooks each function gets.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use waylay_format::{glob, settings};

use super::chain::Chain;
use super::process::{Process, State};
use super::section::{self, Buffer, Section};
use super::{Settings, thread};
use crate::abi::{Hook, ToolEntry};
use crate::declaration::Declaration;
use crate::loader;

struct Tool {
    entry: ToolEntry,
    /// Whether its hooks run.
    on: AtomicBool,
    /// The next tool in the order given.
    next: AtomicPtr<Tool>,
}

/// The first tool. Only constructors add to the list, and the loader runs those one at a time.
static TOOLS: AtomicPtr<Tool> = AtomicPtr::new(std::ptr::null_mut());
/// How often a tool was added or switched.
static TOOL_CHANGES: AtomicUsize = AtomicUsize::new(0);

fn tools() -> impl Iterator<Item = &'static ToolEntry> {
    list().map(|tool| &tool.entry)
}

fn list() -> impl Iterator<Item = &'static Tool> {
    // SAFETY: tools are never freed.
    let follow = |link: &AtomicPtr<Tool>| unsafe { link.load(Acquire).as_ref::<'static>() };
    std::iter::successors(follow(&TOOLS), move |tool| follow(&tool.next))
}

/// Switches the hooks of each use of a tool. Calls that have begun keep the hooks that they began with.
pub(super) fn switch_tool(settings: &Settings, name: &str, on: bool) {
    for tool in list() {
        let wanted = settings::entries(&settings.tools).nth(tool.entry.position);
        if wanted.and_then(|wanted| wanted.split(':').next()).is_some_and(|own| own.trim() == name) {
            tool.on.store(on, Relaxed);
            TOOL_CHANGES.fetch_add(1, AcqRel);
        }
    }
}

pub(super) unsafe extern "C" fn add_tool(entry: &ToolEntry) {
    let mut link = &TOOLS;
    // SAFETY: tools are never freed.
    while let Some(tool) = unsafe { link.load(Acquire).as_ref() } {
        // A tool crate that another depends on is registered by both libraries.
        if tool.entry.position == entry.position {
            return;
        }
        if tool.entry.position > entry.position {
            break;
        }
        link = &tool.next;
    }
    link.store(
        Box::leak(Box::new(Tool {
            entry: *entry,
            on: AtomicBool::new(true),
            next: AtomicPtr::new(link.load(Acquire)),
        })),
        Release,
    );
    TOOL_CHANGES.fetch_add(1, AcqRel);
    loader::EPOCH.fetch_add(1, Release);
    if Process::existing().is_some_and(|process| process.tools_started.is_completed()) {
        // SAFETY: the tool's own callback and data.
        unsafe { (entry.start)(entry.data) };
    }
}

/// Tools start with the first wrapped call, so that a launcher or a shell never runs them.
#[cold]
pub(super) fn start_tools(process: &Process) {
    let errno = section::errno();
    let was_unobserved = thread::set_unobserved(true);
    // SAFETY: each tool's own callback and data.
    process.tools_started.call_once(|| tools().for_each(|tool| unsafe { (tool.start)(tool.data) }));
    thread::set_unobserved(was_unobserved);
    section::set_errno(errno);
}

pub(super) fn finish_tools(process: &Process) {
    let was_unobserved = thread::set_unobserved(true);
    if process.tools_started.is_completed() {
        for tool in tools().collect::<Vec<_>>().into_iter().rev() {
            // SAFETY: the tool's own callback and data.
            unsafe { (tool.finish)(tool.data) };
        }
    }
    for (position, wanted) in settings::parse_tools(&process.settings.tools).enumerate() {
        if tools().all(|tool| tool.position != position) {
            let text = format!(
                "tool `{}` did not run: no preloaded library has it; `waylay tools` lists them",
                wanted.name
            );
            let section = Section::begin();
            process.lock(&section).warn(text.as_bytes());
        }
    }
    thread::set_unobserved(was_unobserved);
}

/// The chain for a declaration, if any hook wants it. The outer `None` means no memory.
pub(super) fn chain(state: &mut State, declaration: &'static Declaration) -> Option<Option<&'static Chain>> {
    let changes = TOOL_CHANGES.load(Relaxed);
    if changes == 0 {
        return Some(None);
    }
    let key = [std::ptr::from_ref(declaration) as usize, changes, 0];
    if let Some(&chain) = state.chains.get(key) {
        return Some(chain);
    }
    let running = || list().filter(|tool| tool.on.load(Relaxed)).map(|tool| &tool.entry);
    // SAFETY: what a tool's entry points to lives for ever.
    let all =
        || running().flat_map(|tool| unsafe { std::slice::from_raw_parts(tool.hooks, tool.hook_count) });
    let mut chain = Chain::with_room(&mut state.arena, all().count())?;
    for hook in all().filter(|hook| applies(hook, declaration, state)) {
        chain.push(hook);
    }
    let chain = if chain.is_empty() { None } else { Some(&*state.arena.keep(chain)?) };
    state.chains.insert(key, chain)
}

fn applies(hook: &Hook, called: &Declaration, state: &mut State) -> bool {
    // SAFETY: what a hook points to lives for ever.
    let (declared, pattern) = unsafe { (hook.declaration.as_ref(), hook.pattern.get()) };
    let Some(declared) = declared else { return glob::chooses(pattern, called.name().as_bytes()) };
    if declared.symbols().next() != called.symbols().next() || declared.version() != called.version() {
        return false;
    }
    let fits = declared.has_layout_of(called);
    if !fits {
        let name = called.name();
        let text = format_args!(
            "a hook on {name} does not run: two preloaded libraries declare it with different signatures"
        );
        state.warn(Buffer::<512>::of(text).as_bytes());
    }
    fits
}
