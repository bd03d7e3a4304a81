//! Constructs that host the program's own work, such as a parallel region or a barrier that runs tasks.
//!
//! That work is not the library's time. And only the thread that forks a region has the region on
//! its stack, so calls on the other threads would otherwise stand elsewhere in the tree.

use std::collections::HashSet;

use waylay_format::definitions::FunctionKind;

use crate::Process;

/// The functions directly inside which their own library ran the program's code.
pub(super) fn of(process: &Process) -> HashSet<u32> {
    let definitions = &process.image.definitions;
    let host = |context: u32, function: u32| {
        let inner = definitions.functions.get(&function).filter(|it| it.kind == FunctionKind::Work)?;
        let outer = definitions.functions.get(&definitions.contexts.get(&context)?.function)?;
        (outer.kind == FunctionKind::Call && outer.library == inner.library).then_some(outer.id)
    };
    let counters = process.image.locations.iter().flat_map(|location| &location.counters);
    counters.filter_map(|counter| host(counter.context, counter.function)).collect()
}
