//! The `mpi-check` tool: requests, communicators and datatypes that the program never frees.
//!
//! It goes by the standard's names for arguments, so one rule serves all the functions that make a
//! kind of object.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use waylay::tool::{AnyCall, Error, Glob, Hooks, Options, Proceed, Tool, Value};
use waylay::{Metric, Site};

use crate::{Comm, Datatype, Request};

waylay::register_tool!(Check);

/// A kind of object that the program must free.
struct Kind {
    plural: &'static str,
    unfreed: Metric<Site>,
    /// The arguments through which a function returns a new one.
    outputs: &'static [&'static str],
    /// Functions with such an argument that make nothing for the program to free.
    exempt: &'static str,
    /// The functions that may free some, which then become the null handle.
    freers: &'static str,
    /// The arguments that hold those.
    inputs: &'static [&'static str],
    /// The handle at an index of an array, unless it is null.
    read: unsafe fn(u64, usize) -> Option<u64>,
}

macro_rules! reader {
    ($handle:ty) => {
        |array, index| {
            // SAFETY: the caller passes an array of the program's that has this element.
            let handle = unsafe { <$handle>::read_at(array as *const $handle, index) }?;
            (!handle.is_null()).then(|| handle.bits())
        }
    };
}

static KINDS: [Kind; 3] = [
    Kind {
        plural: "requests",
        unfreed: Metric::sum(Check::NAME, "leaked requests"),
        outputs: &["request"],
        exempt: "!MPI_Wait|!MPI_Test|!MPI_Request_free|!MPI_Cancel|!MPI_Start",
        freers: "MPI_Wait*|MPI_Test|MPI_Testany|MPI_Testall|MPI_Testsome|MPI_Request_free",
        inputs: &["request", "array_of_requests"],
        read: reader!(Request),
    },
    Kind {
        plural: "communicators",
        unfreed: Metric::sum(Check::NAME, "leaked communicators"),
        outputs: &[
            "newcomm",
            "newintercomm",
            "newintracomm",
            "intercomm",
            "comm_cart",
            "comm_graph",
            "comm_dist_graph",
        ],
        exempt: "",
        freers: "MPI_Comm_free|MPI_Comm_disconnect",
        inputs: &["comm"],
        read: reader!(Comm),
    },
    Kind {
        plural: "datatypes",
        unfreed: Metric::sum(Check::NAME, "leaked datatypes"),
        outputs: &["newtype"],
        exempt: "!MPI_Type_create_f90_*",
        freers: "MPI_Type_free",
        inputs: &["datatype"],
        read: reader!(Datatype),
    },
];

#[derive(Options)]
struct CheckOptions {
    /// The functions whose objects to follow
    #[option(default = "*")]
    r#match: Glob,
}

/// The sites that made the live objects of one kind, by handle and by the variable that the handle was
/// stored in. Libraries give one handle to all small sends that complete at once, and only the
/// variable tells those apart.
type Live = BTreeMap<(u64, u64), Vec<Site>>;

struct Check {
    makers: Glob,
    live: [Mutex<Live>; 3],
}

impl Tool for Check {
    const NAME: &str = "mpi-check";
    const DESCRIPTION: &str =
        "Finds leaked MPI requests, communicators and datatypes, and where each was made";
    type Options = CheckOptions;

    fn new(options: CheckOptions) -> Result<Self, Error> {
        Ok(Self { makers: options.r#match, live: Default::default() })
    }

    fn attach(&'static self, hooks: &mut Hooks) {
        for (index, kind) in KINDS.iter().enumerate() {
            hooks.after_any(format!("MPI_*|{}", kind.exempt), move |call, outcome| {
                if outcome.result.value() == Some(Value::Signed(0)) {
                    self.made(index, call);
                }
            });
            // They are taken out first, because another thread may get a freed handle at once.
            hooks.around_any(
                kind.freers,
                move |call| Proceed(self.take(index, call)),
                move |taken, _| self.settle(index, taken),
            );
        }
    }

    fn start(&self) {
        (0..KINDS.len()).for_each(|index| self.live(index).clear());
    }

    fn finish(&self) {
        let count = |index: usize| self.live(index).values().map(Vec::len).sum::<usize>();
        let leaks = KINDS
            .iter()
            .enumerate()
            .map(|(index, kind)| (kind.plural, count(index)))
            .filter(|(_, count)| *count > 0);
        let leaks: Vec<_> = leaks.map(|(plural, count)| format!("{plural}: {count}")).collect();
        if !leaks.is_empty() {
            waylay::record::warning(&format!(
                "mpi-check found leaks ({}); the report shows where each was made",
                leaks.join(", ")
            ));
        }
    }
}

/// An object that a call may be about to free.
struct Taken {
    key: (u64, u64),
    site: Site,
    array: u64,
    position: usize,
}

impl Check {
    fn live(&self, index: usize) -> MutexGuard<'_, Live> {
        self.live[index].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn made(&self, index: usize, call: &AnyCall) {
        let kind = &KINDS[index];
        let Some(variable) = pointer(call, kind.outputs).filter(|_| self.makers.matches(call.name())) else {
            return;
        };
        // SAFETY: the call succeeded, so it stored a handle there.
        if let Some(handle) = unsafe { (kind.read)(variable, 0) } {
            kind.unfreed.record(&call.site(), 1);
            self.live(index).entry((handle, variable)).or_default().push(call.site());
        }
    }

    fn take(&self, index: usize, call: &AnyCall) -> Vec<Taken> {
        let kind = &KINDS[index];
        let Some(array) = pointer(call, kind.inputs) else { return Vec::new() };
        let count = call.arguments().find_map(|argument| match argument {
            ("count" | "incount", Value::Signed(count)) => Some(count.max(0) as usize),
            _ => None,
        });
        let mut live = self.live(index);
        let take = |position| {
            // SAFETY: the program passes that many handles.
            let handle = unsafe { (kind.read)(array, position) }?;
            // A handle takes 4 or 8 bytes. One that the program has moved is taken for any of its twins.
            let mut variables = [4, 8].into_iter().map(|size| (handle, array + size * position as u64));
            let any_twin = || live.range((handle, 0)..=(handle, u64::MAX)).next().map(|(key, _)| *key);
            let key = variables.find(|key| live.contains_key(key)).or_else(any_twin)?;
            let site = live.get_mut(&key)?.pop()?;
            if live[&key].is_empty() {
                live.remove(&key);
            }
            Some(Taken { key, site, array, position })
        };
        (0..count.unwrap_or(1)).filter_map(take).collect()
    }

    fn settle(&self, index: usize, taken: Vec<Taken>) {
        let kind = &KINDS[index];
        for Taken { key, site, array, position } in taken {
            // SAFETY: the same element as before the call.
            match unsafe { (kind.read)(array, position) } {
                None => kind.unfreed.record(&site, -1),
                Some(_) => self.live(index).entry(key).or_default().push(site),
            }
        }
    }
}

/// The first of the named arguments that is a pointer, and so can return a handle.
fn pointer(call: &AnyCall, names: &[&str]) -> Option<u64> {
    call.arguments().find_map(|argument| match argument {
        (name, Value::Pointer(address)) if names.contains(&name) => Some(address),
        _ => None,
    })
}
