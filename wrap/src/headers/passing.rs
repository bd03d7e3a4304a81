//! Whether a Rust signature passes a function's arguments and result exactly as its C or C++ one does.
//!
//! Only what is known to be the same is accepted. A wrong guess would corrupt the program's arguments.

use clang::{Availability, Entity, EntityKind, Type, TypeKind};

/// Compilers know that these return twice from the name alone, without any leading underscores.
const RETURN_TWICE: [&str; 6] = ["setjmp", "sigsetjmp", "savectx", "vfork", "getcontext", "swapcontext"];

/// An error says what stands in the way.
pub(super) fn check(function: Entity) -> Result<(), String> {
    let name = function.get_name().unwrap_or_default();
    if RETURN_TWICE.contains(&name.trim_start_matches('_'))
        || function.has_attributes() && function.get_pretty_printer().print().contains("returns_twice")
    {
        return Err("returns twice".to_owned());
    }
    let ty = function.get_type().map(|ty| ty.get_canonical_type());
    let Some(ty) = ty.filter(|ty| ty.get_kind() == TypeKind::FunctionPrototype) else {
        return Err("declared without a prototype".to_owned());
    };
    if ty.is_variadic() {
        return Err("variadic".to_owned());
    }
    values_of(ty).try_for_each(by_value)
}

/// The canonical types of the arguments and the result, without those that decay to pointers and `void`.
pub(super) fn values_of(function: Type<'_>) -> impl Iterator<Item = Type<'_>> {
    let all = function.get_argument_types().unwrap_or_default().into_iter().chain(function.get_result_type());
    all.map(|ty| ty.get_canonical_type()).filter(|ty| ty.get_kind() != TypeKind::Void && !decays(*ty))
}

pub(super) fn decays(canonical: Type) -> bool {
    use TypeKind::*;
    matches!(
        canonical.get_kind(),
        ConstantArray | IncompleteArray | VariableArray | FunctionPrototype | FunctionNoPrototype
    )
}

/// The Rust type of a number, an enumeration or `nullptr`.
pub(super) fn scalar(canonical: Type) -> Option<&'static str> {
    use TypeKind::*;
    Some(match canonical.get_kind() {
        Bool => "bool",
        CharS | CharU => "c_char",
        SChar => "c_schar",
        UChar => "c_uchar",
        Short => "c_short",
        UShort | Char16 => "c_ushort",
        Int | WChar => "c_int",
        UInt | Char32 => "c_uint",
        Long => "c_long",
        ULong => "c_ulong",
        LongLong => "c_longlong",
        ULongLong => "c_ulonglong",
        Float => "c_float",
        Double => "c_double",
        Nullptr => "*mut c_void",
        Enum => scalar(canonical.get_declaration()?.get_enum_underlying_type()?.get_canonical_type())?,
        _ => return None,
    })
}

pub(super) fn is_pointer(ty: Type) -> bool {
    matches!(ty.get_kind(), TypeKind::Pointer | TypeKind::LValueReference | TypeKind::RValueReference)
}

fn by_value(ty: Type) -> Result<(), String> {
    if is_plain(ty) {
        Ok(())
    } else if ty.get_kind() == TypeKind::Record && !ty.is_pod() {
        Err(format!("non-trivial class `{}` by value", ty.get_display_name()))
    } else {
        Err(format!("unsupported type `{}` by value", ty.get_display_name()))
    }
}

fn is_plain(canonical: Type) -> bool {
    match canonical.get_kind() {
        TypeKind::Record => is_plain_record(canonical).unwrap_or(false),
        TypeKind::ConstantArray => {
            canonical.get_size() != Some(0)
                && canonical.get_element_type().is_some_and(|element| is_plain(element.get_canonical_type()))
        }
        _ => is_pointer(canonical) || scalar(canonical).is_some(),
    }
}

/// Whether `#[repr(C)]` over the record's fields gives the record: no packing, bit-fields or inherited fields.
fn is_plain_record(record: Type) -> Option<bool> {
    let declaration = record.get_declaration()?;
    let fields = record.get_fields()?;
    // A class that cannot be copied or moved travels by address, however trivial it is.
    let members = declaration.get_template().unwrap_or(declaration).get_children();
    let restricts_copies = members.into_iter().chain(declaration.get_children()).any(|member| {
        member.get_availability() == Availability::Unavailable
            || member.get_name().as_deref() == Some("operator=")
    });
    if !record.is_pod() || fields.is_empty() || restricts_copies {
        return Some(false);
    }
    let is_union = declaration.get_kind() == EntityKind::UnionDecl;
    let (mut size, mut alignment) = (0_usize, 1);
    for field in fields {
        let ty = field.get_type()?.get_canonical_type();
        let field_alignment = ty.get_alignof().ok()?;
        let offset = if is_union { 0 } else { size.checked_next_multiple_of(field_alignment)? };
        if field.is_bit_field() || !is_plain(ty) || field.get_offset_of_field().ok()? != offset * 8 {
            return Some(false);
        }
        size = size.max(offset + ty.get_sizeof().ok()?);
        alignment = alignment.max(field_alignment);
    }
    Some(
        record.get_alignof().ok()? == alignment
            && record.get_sizeof().ok()? == size.next_multiple_of(alignment),
    )
}
