//! Walks the syntax tree for the library's functions, and sorts out those that have no symbol to intercept.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use clang::{Availability, CallingConvention, Entity, EntityKind, Linkage, Visibility};

use super::ownership::{OwnFiles, file_of};
use crate::model::Omission;

pub(super) struct Declaration<'tu> {
    /// The last declaration, which has gathered the attributes and the `asm` label of all before it.
    pub(super) entity: Entity<'tu>,
    /// With its namespaces and classes.
    pub(super) name: String,
    pub(super) header: String,
    pub(super) argument_names: Vec<Option<String>>,
}

#[derive(Default)]
pub(super) struct Found<'tu> {
    pub(super) functions: Vec<Declaration<'tu>>,
    pub(super) left_out: Vec<(Omission, String)>,
    /// The functions of other libraries' headers.
    pub(super) foreign: Vec<(String, PathBuf)>,
}

struct Walk<'a, 'tu> {
    own: &'a OwnFiles<'tu>,
    found: Found<'tu>,
    position_of_first: HashMap<Entity<'tu>, usize>,
}

pub(super) fn find<'tu>(root: Entity<'tu>, own: &OwnFiles<'tu>) -> Found<'tu> {
    let mut walk = Walk { own, found: Found::default(), position_of_first: HashMap::new() };
    walk.scope(root);
    let mut found = walk.found;
    found.functions.retain(|function| {
        let omission = omission(function.entity);
        found.left_out.extend(omission.map(|omission| (omission, function.name.clone())));
        omission.is_none()
    });
    let mut seen = HashSet::new();
    found.left_out.retain(|entry| seen.insert(entry.clone()));
    found
}

impl<'tu> Walk<'_, 'tu> {
    fn scope(&mut self, scope: Entity<'tu>) {
        use EntityKind::*;
        for entity in scope.get_children() {
            match entity.get_kind() {
                // Older versions of libclang do not expose `extern "C"` blocks.
                Namespace | LinkageSpec | UnexposedDecl => self.scope(entity),
                FunctionDecl | Method | Constructor | Destructor | ConversionFunction => {
                    self.function(entity)
                }
                _ if !self.own.declare(entity) => {}
                StructDecl | ClassDecl | UnionDecl | FriendDecl => self.scope(entity),
                FunctionTemplate | ClassTemplate | ClassTemplatePartialSpecialization => {
                    self.found.left_out.push((Omission::Template, qualified_name(entity)));
                }
                MacroDefinition if entity.is_function_like_macro() => {
                    self.found.left_out.push((Omission::Macro, entity.get_name().unwrap_or_default()));
                }
                _ => {}
            }
        }
    }

    fn function(&mut self, entity: Entity<'tu>) {
        let first = entity.get_canonical_entity();
        let Some(path) = file_of(entity).map(|file| file.get_path()) else { return };
        let arguments = entity.get_arguments().unwrap_or_default();
        let argument_names: Vec<_> = arguments.iter().map(Entity::get_name).collect();
        if let Some(&position) = self.position_of_first.get(&first) {
            let known = &mut self.found.functions[position];
            known.entity = entity;
            if argument_names.iter().flatten().count() > known.argument_names.iter().flatten().count() {
                known.argument_names = argument_names;
            }
        } else if !self.own.declare(entity) || !self.own.declare(first) {
            if entity == first && omission(entity).is_none() {
                self.found.foreign.push((qualified_name(entity), path));
            }
        } else if can_be_called(entity) {
            self.position_of_first.insert(first, self.found.functions.len());
            let header = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            self.found.functions.push(Declaration {
                entity,
                name: qualified_name(entity),
                header,
                argument_names,
            });
        }
    }
}

/// Deleted and pure virtual functions have no code, but for a pure virtual destructor.
fn can_be_called(function: Entity) -> bool {
    function.get_availability() != Availability::Unavailable
        && (!function.is_pure_virtual_method() || function.get_kind() == EntityKind::Destructor)
}

fn omission(function: Entity) -> Option<Omission> {
    let is_template = |scope: Entity| {
        matches!(scope.get_kind(), EntityKind::ClassTemplate | EntityKind::ClassTemplatePartialSpecialization)
    };
    let convention = function.get_type().and_then(|ty| ty.get_calling_convention());
    if scopes(function).any(is_template) {
        Some(Omission::Template)
    } else if function.is_inline_function()
        || function.is_defaulted()
        || function.get_definition().is_some()
        || function.get_linkage() != Some(Linkage::External)
    {
        Some(Omission::Inline)
    } else if function.get_visibility() == Some(Visibility::Hidden) {
        Some(Omission::Hidden)
    } else if convention != Some(CallingConvention::Cdecl) {
        Some(Omission::CallingConvention)
    } else {
        None
    }
}

/// The scopes around `entity`, from the inside out.
fn scopes(entity: Entity<'_>) -> impl Iterator<Item = Entity<'_>> {
    std::iter::successors(entity.get_semantic_parent(), Entity::get_semantic_parent)
        .filter(Entity::is_declaration)
}

/// What stands before the name of `entity` in C++, such as `Kokkos::HostSpace::`.
pub(super) fn qualifier(entity: Entity) -> String {
    let visible = scopes(entity).filter(|scope| !scope.is_inline_namespace());
    visible
        .filter_map(|scope| scope.get_name())
        .fold(String::new(), |inner, scope| format!("{scope}::{inner}"))
}

pub(super) fn qualified_name(entity: Entity) -> String {
    qualifier(entity) + &entity.get_name().unwrap_or_default()
}
