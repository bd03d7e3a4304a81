//! What a block of declarations says, apart from how it was written.

use syn::ext::IdentExt;
use syn::{Attribute, Expr, Ident, LitStr, Type, Visibility};

pub struct Block {
    pub library: String,
    pub internals: String,
    pub functions: Vec<Function>,
}

pub struct Function {
    pub docs: Vec<Attribute>,
    pub conditions: Vec<Attribute>,
    /// Lint levels, which apply to everything that the declaration yields.
    pub lints: Vec<Attribute>,
    pub visibility: Visibility,
    pub ident: Ident,
    pub parameters: Vec<Parameter>,
    /// `None` for no result.
    pub result: Option<Type>,
    /// Why the call cannot be timed, if it cannot.
    pub untimed: Option<&'static str>,

    pub symbol: LitStr,
    pub name: String,
    pub version: Option<String>,
    pub alias: Option<String>,
    pub bindings: Vec<String>,
    pub always_count: bool,
    pub fallback: Option<Expr>,
    pub sent: Option<Expr>,
    pub received: Option<Expr>,
    pub peer: Option<Expr>,
    pub means: Option<Expr>,
    pub instead: Option<Expr>,
}

pub struct Parameter {
    pub ident: Ident,
    pub ty: Type,
}

impl Function {
    pub fn has_parameter(&self, name: &str) -> bool {
        self.parameters.iter().any(|parameter| parameter.ident.unraw() == name)
    }

    /// The `cfg` attributes as text. Declarations under different ones may never both exist.
    pub fn condition(&self) -> String {
        let conditions = &self.conditions;
        quote::quote!(#(#conditions)*).to_string()
    }
}
