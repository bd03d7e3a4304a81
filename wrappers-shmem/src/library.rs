//! Our own questions to the library. All are local, and none is seen as a call of the program.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;
use std::sync::OnceLock;

use crate::Team;

/// The `lib` of every declaration, and the owner of our metrics.
pub(crate) const NAME: &str = "libshmem";

/// The first definition of either name. For a variable, that is the program's copy if it has one.
fn symbol(names: [&CStr; 2]) -> Option<NonNull<c_void>> {
    names.into_iter().find_map(|name| waylay::real_symbol("", name))
}

/// Declares questions, each of which gives `None` if the library lacks the function. The profiling
/// name comes first, so that another tool does not count them either.
macro_rules! questions {
    ($($name:ident = $symbols:tt ($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name($($argument: $type),*) -> Option<$result> {
            type Function = unsafe extern "C" fn($($type),*) -> $result;
            static FUNCTION: OnceLock<Option<Function>> = OnceLock::new();
            // SAFETY: this is the standard's signature, and this module's callers ask only between
            // the library's start and end, about teams that exist.
            waylay::unobserved(|| unsafe {
                let find = || symbol($symbols).map(|it| transmute::<NonNull<c_void>, Function>(it));
                Some((*FUNCTION.get_or_init(find))?($($argument),*))
            })
        }
    )*};
}

questions! {
    my_pe = [c"pshmem_my_pe", c"shmem_my_pe"] () -> c_int;
    n_pes = [c"pshmem_n_pes", c"shmem_n_pes"] () -> c_int;
    get_name = [c"pshmem_info_get_name", c"shmem_info_get_name"] (name: *mut c_char) -> ();
    team_n_pes = [c"pshmem_team_n_pes", c"shmem_team_n_pes"] (team: Team) -> c_int;
    team_my_pe = [c"pshmem_team_my_pe", c"shmem_team_my_pe"] (team: Team) -> c_int;
    translate = [c"pshmem_team_translate_pe", c"shmem_team_translate_pe"] (from: Team, pe: c_int, to: Team) -> c_int;
}

/// This PE and the number of PEs.
pub(crate) fn position() -> Option<(u32, u32)> {
    Some((my_pe()?.try_into().ok()?, n_pes()?.try_into().ok()?))
}

/// The vendor's name for the library.
pub(crate) fn vendor() -> Option<String> {
    // Far more than any known `SHMEM_MAX_NAME_LEN`.
    let mut name = [0_u8; 4096];
    get_name(name.as_mut_ptr().cast())?;
    Some(CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned())
}

/// `SHMEM_TEAM_WORLD`, where the library keeps it in a variable that we know of.
pub(crate) fn world_team() -> Option<Team> {
    // SAFETY: both are variables of that type.
    symbol([c"SHMEM_TEAM_WORLD", c"oshmem_team_world"]).map(|it| unsafe { it.cast::<Team>().read() })
}

/// The number of a team's PEs. `None` for `SHMEM_TEAM_INVALID`.
pub(crate) fn team_size(team: Team) -> Option<c_int> {
    (team.0 != 0).then(|| team_n_pes(team))?.filter(|&size| size > 0)
}

/// This PE's number in a team.
pub(crate) fn team_rank(team: Team) -> Option<c_int> {
    team_my_pe(team)
}

/// The world's numbers for a team's PEs.
pub(crate) fn members(team: Team, size: c_int, world: Team) -> Option<Vec<c_int>> {
    (0..size).map(|pe| translate(team, pe, world).filter(|&pe| pe >= 0)).collect()
}
