//! The symbols of one declaration. The Itanium C++ ABI gives a constructor two and a destructor up to three.

use clang::{Entity, EntityKind};

use super::declarations::{Declaration, qualifier};
use crate::names::spell_operator;

pub(super) struct Variant {
    pub(super) symbol: String,
    /// The Rust name, before it is made valid and unique.
    pub(super) wish: String,
    pub(super) source: String,
    pub(super) shown: Option<String>,
    /// Why the declared arguments are not the real ones.
    pub(super) hazard: Option<&'static str>,
}

pub(super) fn of(declaration: &Declaration) -> Vec<Variant> {
    let entity = declaration.entity;
    let own_name = entity.get_name().unwrap_or_default();
    let main_symbol = entity.get_mangled_name().map_or(own_name.clone(), |name| without_marker(&name));
    let plain = |symbol, wish, source| Variant { symbol, wish, source, shown: None, hazard: None };
    if !main_symbol.starts_with("_Z") {
        return vec![plain(main_symbol, own_name.clone(), own_name)];
    }
    let scope = qualifier(entity);
    let constness = if entity.is_const_method() { " const" } else { "" };
    let source = format!("{scope}{}{constness}", entity.get_display_name().unwrap_or_default());
    let verb = match entity.get_kind() {
        EntityKind::Constructor => "new",
        EntityKind::Destructor => "drop",
        _ => return vec![plain(main_symbol, scope + &spell_operator(&own_name), source)],
    };
    let class = entity.get_semantic_parent();
    let symbols = entity.get_mangled_names().unwrap_or_default();
    // The variants differ from the complete object's, C1 or D1, in that digit alone. Thunks differ in more.
    let siblings = symbols.into_iter().filter(|symbol| symbol.len() == main_symbol.len());
    let variants =
        siblings.map(|symbol| match symbol.bytes().zip(main_symbol.bytes()).find(|(a, b)| a != b) {
            None => plain(symbol, format!("{scope}{verb}"), source.clone()),
            // It calls the complete destructor, so under one name each `delete` would count twice.
            Some((b'0', _)) => Variant {
                shown: Some(format!("{source} [deleting]")),
                ..plain(symbol, format!("{scope}delete"), format!("{source} [deleting]"))
            },
            Some(_) => Variant {
                hazard: class
                    .is_none_or(may_have_virtual_base)
                    .then_some("virtual base classes add a hidden argument"),
                ..plain(symbol, format!("{scope}{verb}_base"), format!("{source} [base]"))
            },
        });
    variants.collect()
}

/// LLVM marks an `asm` label with a leading byte that is no part of the symbol.
fn without_marker(symbol: &str) -> String {
    symbol.trim_start_matches('\u{1}').to_owned()
}

fn may_have_virtual_base(class: Entity) -> bool {
    let mut members = class.get_children();
    // libclang shows no members of an instantiated template, so its pattern has to answer.
    if let Some(pattern) = class.get_template().filter(|_| !members.iter().any(Entity::is_declaration)) {
        let Some(pattern) = pattern.get_definition() else { return true };
        members.extend(pattern.get_children());
    }
    members.into_iter().filter(|member| member.get_kind() == EntityKind::BaseSpecifier).any(|base| {
        let ty = base.get_type().map(|ty| ty.get_canonical_type()).filter(|ty| ty.get_sizeof().is_ok());
        base.is_virtual_base() || ty.and_then(|ty| ty.get_declaration()).is_none_or(may_have_virtual_base)
    })
}
