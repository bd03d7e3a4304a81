//! `#[derive(Options)]`: a tool's options from the fields of a struct.

use darling::ast::Data;
use darling::util::Ignored;
use darling::{FromDeriveInput, FromField};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, DeriveInput, Expr, Ident, Lit, Type};

#[derive(FromDeriveInput)]
#[darling(supports(struct_named))]
struct Options {
    ident: Ident,
    data: Data<Ignored, Field>,
}

#[derive(FromField)]
#[darling(attributes(option), forward_attrs(doc))]
struct Field {
    ident: Option<Ident>,
    ty: Type,
    attrs: Vec<Attribute>,
    default: Option<String>,
}

pub fn derive(input: &DeriveInput) -> darling::Result<TokenStream> {
    let Options { ident, data } = Options::from_derive_input(input)?;
    let (help, values): (Vec<_>, Vec<_>) =
        data.take_struct().into_iter().flatten().map(|field| expand(&field)).unzip();
    Ok(quote! {
        impl ::waylay::tool::Options for #ident {
            const HELP: &[::waylay::__private::OptionHelp] = &[#(#help),*];

            fn parse(given: &::waylay::__private::Given) -> ::core::result::Result<Self, ::std::string::String> {
                ::core::result::Result::Ok(Self { #(#values),* })
            }
        }
    })
}

/// A field's help, and its part of the struct expression.
fn expand(field: &Field) -> (TokenStream, TokenStream) {
    let Field { ident, ty, .. } = field;
    let name = ident.as_ref().map(|ident| ident.unraw().to_string().replace('_', "-"));
    let help = field.attrs.iter().filter_map(doc_line).collect::<Vec<_>>().join(" ");
    let default = field.default.as_ref().map_or(quote!(None), |text| quote!(Some(#text)));
    let optional = crate::types::is_option(ty);
    let required = !optional && field.default.is_none();
    let method = if optional { quote!(optional) } else { quote!(required) };
    let given = quote!(given);
    (
        quote!(::waylay::__private::OptionHelp { name: #name, help: #help, default: #default, required: #required }),
        quote_spanned!(ty.span()=> #ident: #given.#method(#name, #default)?),
    )
}

fn doc_line(attribute: &Attribute) -> Option<String> {
    let Expr::Lit(literal) = &attribute.meta.require_name_value().ok()?.value else { return None };
    let Lit::Str(text) = &literal.lit else { return None };
    Some(text.value().trim().to_owned())
}
