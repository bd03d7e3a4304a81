//! The global definitions that are read.

use std::ffi::{CStr, c_char, c_int, c_void};

use super::{Handle, set_callback};
use crate::{Error, Library};

macro_rules! definitions {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        /// A definition, with the arguments of its callback in OTF2's manual.
        #[derive(Clone, Debug)]
        #[allow(missing_docs, reason = "OTF2's manual describes each")]
        pub enum Definition {
            String { id: u32, text: String },
            Group { id: u32, kind: u8, paradigm: u8, flags: u32, members: Vec<u64> },
            $($name { $($field: $type),* },)*
        }

        /// # Safety
        /// `table` is a table of global definition callbacks, whose data will be a `Vec<Definition>`.
        pub(super) unsafe fn set_callbacks(library: &'static Library, table: Handle) -> Result<(), Error> {
            let callbacks = [("String", string as *const ()), ("Group", group as *const ()), $((stringify!($name), {
                unsafe extern "C" fn callback(all: *mut c_void, $($field: $type),*) -> c_int {
                    // SAFETY: the data is the vector.
                    unsafe { push(all, Definition::$name { $($field),* }) }
                }
                callback as *const ()
            })),*];
            callbacks.into_iter().try_for_each(|(name, callback)| {
                // SAFETY: the signatures follow the library's headers.
                unsafe { set_callback(library, &format!("OTF2_GlobalDefReaderCallbacks_Set{name}Callback"), table, callback) }
            })
        }
    };
}

definitions! {
    ClockProperties { resolution: u64, offset: u64, length: u64, date: u64 }
    Attribute { id: u32, name: u32, description: u32, kind: u8 }
    SystemTreeNode { id: u32, name: u32, class: u32, parent: u32 }
    LocationGroup { id: u32, name: u32, kind: u8, node: u32, creator: u32 }
    Location { id: u64, name: u32, kind: u8, events: u64, group: u32 }
    Region { id: u32, name: u32, canonical: u32, description: u32, role: u8, paradigm: u8, flags: u32, file: u32, line: u32, last_line: u32 }
    SourceCodeLocation { id: u32, file: u32, line: u32 }
    Comm { id: u32, name: u32, group: u32, parent: u32, flags: u32 }
    InterComm { id: u32, name: u32, group: u32, other: u32, common: u32, flags: u32 }
    RmaWin { id: u32, name: u32, comm: u32, flags: u32 }
}

unsafe fn push(all: *mut c_void, definition: Definition) -> c_int {
    // SAFETY: the caller passes the vector that was registered, which nothing else borrows.
    unsafe { (*all.cast::<Vec<Definition>>()).push(definition) };
    0
}

unsafe extern "C" fn string(all: *mut c_void, id: u32, text: *const c_char) -> c_int {
    // SAFETY: the library passes a C string, and the data is the vector.
    unsafe { push(all, Definition::String { id, text: CStr::from_ptr(text).to_string_lossy().into_owned() }) }
}

unsafe extern "C" fn group(
    all: *mut c_void,
    id: u32,
    _: u32,
    kind: u8,
    paradigm: u8,
    flags: u32,
    count: u32,
    members: *const u64,
) -> c_int {
    // SAFETY: the library passes that many members, and the data is the vector.
    unsafe {
        let members = (0..count as usize).map(|index| *members.add(index)).collect();
        push(all, Definition::Group { id, kind, paradigm, flags, members })
    }
}
