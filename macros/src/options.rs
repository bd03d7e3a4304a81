//! `#[derive(Options)]`: a tool's options from the fields of a struct.

use darling::FromMeta;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DataStruct, DeriveInput, Expr, Field, Fields, Lit, LitStr, Meta};

use crate::{Errors, lists};

const FIELD_OPTIONS: &str = "write `#[option(default = \"TEXT\")]`, with the text that a user would type";

#[derive(Default, FromMeta)]
struct FieldOptions {
    default: Option<LitStr>,
}

pub fn derive(input: &DeriveInput, errors: &mut Errors) -> TokenStream {
    let ident = &input.ident;
    if !input.generics.params.is_empty() {
        errors.add(&input.generics, "a tool's options cannot be generic", "give each field its own type");
    }
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        errors.add(
            ident,
            "`Options` needs a struct with named fields",
            "each field is an option; a tool with none has `type Options = ();`",
        );
        return TokenStream::new();
    };
    let (help, values): (Vec<_>, Vec<_>) = fields.named.iter().map(|field| expand(field, errors)).unzip();
    quote! {
        impl ::waylay::tool::Options for #ident {
            const HELP: &[::waylay::__private::OptionHelp] = &[#(#help),*];

            fn parse(given: &::waylay::__private::Given) -> ::core::result::Result<Self, ::std::string::String> {
                ::core::result::Result::Ok(Self { #(#values),* })
            }
        }
    }
}

/// A field's help, and its part of the struct expression.
fn expand(field: &Field, errors: &mut Errors) -> (TokenStream, TokenStream) {
    let Field { ident, ty, attrs, .. } = field;
    let mut given = Vec::new();
    for attribute in attrs.iter().filter(|attribute| attribute.path().is_ident("option")) {
        match &attribute.meta {
            Meta::List(list) if !list.tokens.is_empty() => given.push(list.tokens.clone()),
            _ => errors.add(attribute, "this attribute has no options", FIELD_OPTIONS),
        }
    }
    let (options, _): (FieldOptions, _) = lists::parse(given, FIELD_OPTIONS, errors);
    let name = ident.as_ref().map(|ident| ident.unraw().to_string().replace('_', "-"));
    let help = attrs.iter().filter_map(doc_line).collect::<Vec<_>>().join(" ");
    let default = options
        .default
        .as_ref()
        .map_or(quote!(::core::option::Option::None), |text| quote!(::core::option::Option::Some(#text)));
    let optional = crate::types::is_option(ty);
    let required = !optional && options.default.is_none();
    let method = if optional { quote!(optional) } else { quote!(required) };
    let given = quote!(given);
    (
        quote!(::waylay::__private::OptionHelp { name: #name, help: #help, default: #default, required: #required }),
        quote_spanned!(ty.span()=> #ident: #given.#method(#name, #default)?),
    )
}

fn doc_line(attribute: &Attribute) -> Option<String> {
    let doc = attribute.meta.require_name_value().ok().filter(|pair| pair.path.is_ident("doc"))?;
    let Expr::Lit(literal) = &doc.value else { return None };
    let Lit::Str(text) = &literal.lit else { return None };
    Some(text.value().trim().to_owned())
}
