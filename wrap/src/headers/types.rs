//! Spells C and C++ types in Rust, and gathers the definitions that those spellings need.

use std::collections::HashMap;

use clang::{CallingConvention, Entity, EntityKind, Type, TypeKind};

use super::declarations::{Declaration, qualified_name};
use super::passing::{decays, is_pointer, scalar, values_of};
use crate::model::{Definition, Field, Shape, Signature};
use crate::names::Names;

/// An `int` in one MPI and a pointer in another.
const MPI_HANDLES: [&str; 11] =
    ["Comm", "Datatype", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request", "Session", "Win"];

const STANDARD_TYPEDEFS: [(&str, &str); 13] = [
    ("size_t", "usize"),
    ("uintptr_t", "usize"),
    ("ssize_t", "isize"),
    ("intptr_t", "isize"),
    ("ptrdiff_t", "isize"),
    ("int8_t", "i8"),
    ("int16_t", "i16"),
    ("int32_t", "i32"),
    ("int64_t", "i64"),
    ("uint8_t", "u8"),
    ("uint16_t", "u16"),
    ("uint32_t", "u32"),
    ("uint64_t", "u64"),
];

pub(super) struct Types<'tu> {
    names: Names,
    definitions: Vec<Definition>,
    /// Positions in `definitions`, by first declaration.
    positions: HashMap<Entity<'tu>, usize>,
}

impl<'tu> Types<'tu> {
    /// `names` holds the functions' names, since each declaration also yields a type of its name.
    pub(super) fn new(names: Names) -> Self {
        Self { names, definitions: Vec::new(), positions: HashMap::new() }
    }

    pub(super) fn into_definitions(self) -> Vec<Definition> {
        self.definitions
    }

    /// Only for a function that [`super::passing::check`] accepted.
    pub(super) fn signature(&mut self, declaration: &Declaration<'tu>) -> Signature {
        let function = declaration.entity;
        let mut names = Names::default();
        let mut arguments = Vec::new();
        let is_member = function.get_kind() != EntityKind::FunctionDecl && !function.is_static_method();
        if let Some(class) =
            function.get_semantic_parent().and_then(|class| class.get_type()).filter(|_| is_member)
        {
            let mutability = if function.is_const_method() { "const" } else { "mut" };
            arguments.push(Field {
                name: names.claim("this"),
                ty: format!("*{mutability} {}", self.spell(class)),
            });
        }
        let types = function.get_type().and_then(|ty| ty.get_argument_types()).unwrap_or_default();
        for (at, ty) in types.into_iter().enumerate() {
            let name = declaration.argument_names.get(at).cloned().flatten();
            let name = names.claim(&name.unwrap_or_else(|| format!("arg{}", at + 1)));
            arguments.push(Field { name, ty: self.argument(ty) });
        }
        Signature { arguments, result: self.result(function.get_result_type()) }
    }

    fn result(&mut self, ty: Option<Type<'tu>>) -> Option<String> {
        ty.filter(|ty| ty.get_canonical_type().get_kind() != TypeKind::Void).map(|ty| self.argument(ty))
    }

    fn argument(&mut self, ty: Type<'tu>) -> String {
        let canonical = ty.get_canonical_type();
        if let Some(handle) = mpi_handle(ty) {
            // Each argument has a whole register or stack slot, so a pointer's worth carries either kind.
            self.define(handle, &qualified_name(handle), |_| Shape::MpiHandle)
        } else if decays(canonical) {
            let bare = layers(ty).last().unwrap_or(ty);
            let target = bare.get_element_type().unwrap_or(ty);
            self.pointer(
                target,
                canonical.is_const_qualified() || target.get_canonical_type().is_const_qualified(),
            )
        } else {
            self.value(ty)
        }
    }

    /// Spells a type whose layout matters.
    fn value(&mut self, ty: Type<'tu>) -> String {
        let spelled = self.spell(ty);
        let mut inner = ty.get_canonical_type();
        while let Some(element) = inner.get_element_type() {
            inner = element.get_canonical_type();
        }
        if let (Some(fields), Some(record)) = (inner.get_fields(), inner.get_declaration())
            && let Some(&position) = self.positions.get(&record.get_canonical_entity())
            && matches!(self.definitions[position].shape, Shape::Opaque)
        {
            let mut names = Names::default();
            let fields = fields.into_iter().filter_map(|field| {
                let name = field.get_name().filter(|name| !name.contains(' '));
                Some(Field {
                    name: names.claim(name.as_deref().unwrap_or("unnamed")),
                    ty: self.value(field.get_type()?),
                })
            });
            let shape = if record.get_kind() == EntityKind::UnionDecl { Shape::Union } else { Shape::Struct };
            self.definitions[position].shape = shape(fields.collect());
        }
        spelled
    }

    /// Spells a type, leaving records opaque. What Rust cannot name is `c_void`, for a pointer to point at.
    fn spell(&mut self, ty: Type<'tu>) -> String {
        let canonical = ty.get_canonical_type();
        if !has_rust_name(canonical) {
            return "c_void".to_owned();
        }
        let typedef = layers(ty).filter_map(typedef_of).find(|typedef| is_worth_keeping(*typedef));
        let typedef = typedef.filter(|_| mpi_handle(ty).is_none());
        let typedef_name = typedef.and_then(|typedef| typedef.get_name());
        if let Some((_, rust)) = STANDARD_TYPEDEFS.iter().find(|(c, _)| Some(*c) == typedef_name.as_deref())
            && scalar(canonical).is_some_and(|name| name != "bool")
            && canonical.get_sizeof().ok()
                == Some(rust[1..].parse().map_or(size_of::<usize>(), |bits: usize| bits / 8))
        {
            return (*rust).to_owned();
        }
        if let Some(tag) = canonical.get_declaration() {
            let named = typedef.or(tag.get_name().filter(|name| !name.contains(' ')).map(|_| tag));
            let wish = named.map_or("unnamed".to_owned(), qualified_name);
            return self.define(tag, &wish, |_| {
                scalar(canonical).map_or(Shape::Opaque, |it| Shape::Alias(it.to_owned()))
            });
        }
        if let Some(typedef) = typedef {
            let target = typedef.get_typedef_underlying_type().unwrap_or(canonical);
            return self.define(typedef, &qualified_name(typedef), |types| Shape::Alias(types.spell(target)));
        }
        let bare = layers(ty).last().unwrap_or(canonical);
        match (bare.get_pointee_type(), bare.get_element_type()) {
            (Some(target), _) => self.pointer(target, target.get_canonical_type().is_const_qualified()),
            (_, Some(element)) => format!("[{}; {}]", self.spell(element), bare.get_size().unwrap_or(0)),
            _ => scalar(canonical).unwrap_or("c_void").to_owned(),
        }
    }

    fn pointer(&mut self, target: Type<'tu>, is_const: bool) -> String {
        if is_simple_function(target.get_canonical_type()) {
            let function = layers(target).last().unwrap_or(target);
            let arguments = function.get_argument_types().unwrap_or_default();
            let arguments: Vec<_> = arguments.into_iter().map(|ty| self.argument(ty)).collect();
            let result =
                self.result(function.get_result_type()).map(|ty| format!(" -> {ty}")).unwrap_or_default();
            return format!("Option<unsafe extern \"C\" fn({}){result}>", arguments.join(", "));
        }
        let target = if mpi_handle(target).is_some() { "c_void".to_owned() } else { self.spell(target) };
        format!("*{} {target}", if is_const { "const" } else { "mut" })
    }

    /// The Rust name of `entity`, which is defined on first use.
    fn define(&mut self, entity: Entity<'tu>, wish: &str, shape: impl FnOnce(&mut Self) -> Shape) -> String {
        let entity = entity.get_canonical_entity();
        if let Some(&position) = self.positions.get(&entity) {
            return self.definitions[position].name.clone();
        }
        let shape = shape(self);
        let name =
            self.names.claim(&if self.names.is_taken(wish) { format!("{wish}_t") } else { wish.to_owned() });
        self.positions.insert(entity, self.definitions.len());
        self.definitions.push(Definition { name: name.clone(), shape });
        name
    }
}

/// `ty`, and each type that it is another spelling of.
fn layers(ty: Type<'_>) -> impl Iterator<Item = Type<'_>> {
    std::iter::successors(Some(ty), |ty| match ty.get_kind() {
        TypeKind::Typedef => ty.get_declaration()?.get_typedef_underlying_type(),
        TypeKind::Elaborated => ty.get_elaborated_type(),
        kind => Some(ty.get_canonical_type()).filter(|canonical| canonical.get_kind() != kind),
    })
}

fn typedef_of(ty: Type<'_>) -> Option<Entity<'_>> {
    ty.get_declaration().filter(|_| ty.get_kind() == TypeKind::Typedef)
}

/// The implementation's own names, and those inside classes, tell a reader less than what they stand for.
fn is_worth_keeping(typedef: Entity) -> bool {
    let in_class = typedef.get_semantic_parent().is_some_and(|parent| parent.get_type().is_some());
    !in_class && typedef.get_name().is_some_and(|name| !name.starts_with("__"))
}

fn mpi_handle(ty: Type<'_>) -> Option<Entity<'_>> {
    let canonical = ty.get_canonical_type();
    let is_handle = |name: String| name.strip_prefix("MPI_").is_some_and(|kind| MPI_HANDLES.contains(&kind));
    let handle = layers(ty).filter_map(typedef_of).find(|typedef| typedef.get_name().is_some_and(is_handle));
    handle.filter(|_| is_pointer(canonical) || canonical.is_integer())
}

fn has_rust_name(canonical: Type) -> bool {
    match canonical.get_kind() {
        TypeKind::Record => true,
        TypeKind::ConstantArray => {
            canonical.get_element_type().is_some_and(|it| has_rust_name(it.get_canonical_type()))
        }
        _ => is_pointer(canonical) || scalar(canonical).is_some(),
    }
}

/// Whether a callback takes and returns only numbers and pointers.
fn is_simple_function(canonical: Type) -> bool {
    canonical.get_kind() == TypeKind::FunctionPrototype
        && !canonical.is_variadic()
        && canonical.get_calling_convention() == Some(CallingConvention::Cdecl)
        && values_of(canonical).all(|ty| is_pointer(ty) || scalar(ty).is_some())
}
