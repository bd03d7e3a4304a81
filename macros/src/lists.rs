//! Lists of options, such as `sent = len, untimed`.

use darling::FromMeta;
use darling::ast::NestedMeta;
use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::Meta;

use crate::Errors;

/// What was wrong in a list: the options that it meant, or `None` where that cannot be told.
pub struct Refused(Vec<Option<String>>);

impl Refused {
    /// Whether the user may have tried to give this option, so that its absence is no further mistake.
    pub fn may_mean(&self, option: &str) -> bool {
        self.0.iter().any(|meant| meant.as_ref().is_none_or(|meant| meant == option))
    }
}

/// The options that are right. Each is tried alone, so that a wrong one hides no mistake in another.
pub fn parse<T: FromMeta + Default>(
    lists: impl IntoIterator<Item = TokenStream>,
    hint: &str,
    errors: &mut Errors,
) -> (T, Refused) {
    let (mut accepted, mut names, mut refused) = (Vec::new(), Vec::new(), Vec::new());
    for list in lists {
        let items = NestedMeta::parse_meta_list(list).unwrap_or_else(|error| {
            errors.0.push(syn::Error::new(error.span(), format!("{error}\n\nhint: {hint}")));
            refused.push(None);
            Vec::new()
        });
        for item in items {
            let NestedMeta::Meta(meta) = &item else {
                errors.add(&item, "a value needs the name of its option", hint);
                refused.push(None);
                continue;
            };
            let name = meta.path().to_token_stream().to_string();
            match T::from_list(std::slice::from_ref(&item)) {
                Err(error) => refused.push(Some(explain(meta, name, &error, hint, errors))),
                Ok(_) if names.contains(&name) => {
                    errors.add(meta.path(), format!("repeated option `{name}`"), "remove one");
                }
                Ok(_) => {
                    names.push(name);
                    accepted.push(item);
                }
            }
        }
    }
    (T::from_list(&accepted).unwrap_or_default(), Refused(refused))
}

/// Reports darling's error in our own words, and returns the option that was meant.
fn explain(meta: &Meta, name: String, error: &darling::Error, hint: &str, errors: &mut Errors) -> String {
    let text = error.to_string();
    if !text.starts_with("Unknown field") {
        match meta {
            Meta::Path(_) => errors.add(meta, format!("`{name}` needs a value"), hint),
            Meta::NameValue(pair) => {
                errors.add(&pair.value, format!("`{name}` cannot have this value"), hint)
            }
            Meta::List(_) => errors.add(meta, format!("`{name}` takes no parentheses"), hint),
        }
        return name;
    }
    let nearest = text.split_once("Did you mean `").and_then(|(_, rest)| rest.split('`').next());
    let suggestion = nearest.map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default();
    errors.add(meta.path(), format!("unknown option `{name}`{suggestion}"), hint);
    nearest.map_or(name, str::to_owned)
}
