//! Symbols as their authors wrote them.

use addr2line::gimli::{self, DwLang};

/// Demangles a C++, Rust or Fortran symbol. Any other comes back unchanged.
pub fn demangle(symbol: &str) -> String {
    demangle_in(symbol, None)
}

pub(crate) fn demangle_cpp(symbol: &str) -> String {
    // Without its prefix, the C function `f` would be read as the type `float`.
    if symbol.starts_with("_Z") || symbol.starts_with("_R") {
        addr2line::demangle_auto(symbol.into(), None).into_owned()
    } else {
        symbol.to_owned()
    }
}

pub(super) fn demangle_in(symbol: &str, language: Option<DwLang>) -> String {
    const FORTRAN: [DwLang; 5] = [
        gimli::DW_LANG_Fortran77,
        gimli::DW_LANG_Fortran90,
        gimli::DW_LANG_Fortran95,
        gimli::DW_LANG_Fortran03,
        gimli::DW_LANG_Fortran08,
    ];
    let is_fortran = language.is_some_and(|language| FORTRAN.contains(&language));
    // Compilers mark their copies of a function with a suffix such as `.constprop.0`.
    let stem = symbol.split('.').next().unwrap_or(symbol);
    fortran(stem, is_fortran).unwrap_or_else(|| demangle_cpp(symbol))
}

fn fortran(symbol: &str, is_fortran: bool) -> Option<String> {
    if matches!(symbol, "MAIN__" | "_QQmain") {
        return Some("MAIN".to_owned());
    }
    // Fortran names are folded to lower case, so gfortran's and flang's capitals are unambiguous.
    if let Some((module, procedure)) = symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_")) {
        return Some(format!("{module}::{procedure}"));
    }
    if let Some(scopes) = symbol.strip_prefix("_Q").filter(|rest| rest.starts_with(['M', 'F', 'P'])) {
        return Some(scopes[1..].replace(['M', 'S', 'F', 'P'], "::"));
    }
    // A C name may end in an underscore too. `_mp_` is Intel's separator.
    let name = symbol.strip_suffix('_')?;
    (is_fortran || name.contains("_mp_")).then(|| name.replacen("_mp_", "::", 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_is_demangled_and_c_is_left_alone() {
        for (symbol, shown) in [
            ("_ZN4grid4halo8exchangeEi", "grid::halo::exchange(int)"),
            ("__solver_MOD_step.constprop.0", "solver::step"),
            ("_QMsolverPstep", "solver::step"),
            ("solver_mp_step_", "solver::step"),
            ("MAIN__", "MAIN"),
            ("f", "f"),
            ("private_", "private_"),
        ] {
            assert_eq!(demangle(symbol), shown);
        }
        assert_eq!(demangle_in("halo_", Some(gimli::DW_LANG_Fortran08)), "halo");
    }
}
