//! The derive macros by which a schuss learner declares its parameters.
//!
//! Use them through `schuss_core`, which documents the attributes.

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::quote;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Field, Ident, Lit, LitStr, Meta, Result};

/// Derives `Params`, `Default`, `new` and one builder method for each field.
#[proc_macro_derive(Params, attributes(params, param))]
pub fn derive_params(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input as DeriveInput);
    params(&input).unwrap_or_else(Error::into_compile_error).into()
}

/// Derives `ParamType` for an enum without fields. Variants are spelled in snake case.
#[proc_macro_derive(Choice)]
pub fn derive_choice(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input as DeriveInput);
    choice(&input).unwrap_or_else(Error::into_compile_error).into()
}

fn params(input: &DeriveInput) -> Result<Tokens> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(input, "Params needs a struct"));
    };
    let learner = &input.ident;
    let name = learner_name(input)?;
    let about = first_paragraph(&input.attrs);
    let declared = data.fields.iter().map(Declared::parse).collect::<Result<Vec<_>>>()?;
    let fields: Vec<_> = declared.iter().map(|d| &d.field.ident).collect();
    let keys: Vec<_> = declared.iter().map(Declared::key).collect();
    let defaults = declared.iter().map(|d| &d.default);
    let specs = declared.iter().map(Declared::spec);
    let builders = declared.iter().map(Declared::builder);
    Ok(quote! {
        impl ::std::default::Default for #learner {
            fn default() -> Self {
                Self { #(#fields: #defaults),* }
            }
        }

        impl #learner {
            /// The learner with every parameter at its default.
            pub fn new() -> Self {
                Self::default()
            }

            #(#builders)*
        }

        impl ::schuss_core::Params for #learner {
            fn name(&self) -> &'static str {
                #name
            }

            fn about(&self) -> &'static str {
                #about
            }

            fn specs(&self) -> &'static [::schuss_core::ParamSpec] {
                static SPECS: ::std::sync::OnceLock<Vec<::schuss_core::ParamSpec>> =
                    ::std::sync::OnceLock::new();
                SPECS.get_or_init(|| vec![#(#specs),*])
            }

            fn get(&self, name: &str) -> Option<::schuss_core::Value> {
                match name {
                    #(#keys => Some(::schuss_core::ParamType::to_value(&self.#fields)),)*
                    _ => None,
                }
            }

            fn set(&mut self, name: &str, value: &::schuss_core::Value) -> ::schuss_core::Result<()> {
                let spec = self.spec(name)?;
                match name {
                    #(#keys => self.#fields = spec.convert(value)?,)*
                    _ => {}
                }
                Ok(())
            }
        }
    })
}

fn learner_name(input: &DeriveInput) -> Result<LitStr> {
    let mut name = None;
    for attribute in input.attrs.iter().filter(|a| a.path().is_ident("params")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("name") {
                return Err(meta.error("expected `name`"));
            }
            name = Some(meta.value()?.parse()?);
            Ok(())
        })?;
    }
    name.ok_or_else(|| Error::new_spanned(&input.ident, "add #[params(name = \"...\")]"))
}

/// One field with its `#[param(...)]` attribute.
struct Declared<'a> {
    field: &'a Field,
    default: Expr,
    /// Assignments to the optional fields of `ParamSpec`.
    extras: Vec<Tokens>,
}

impl<'a> Declared<'a> {
    fn parse(field: &'a Field) -> Result<Self> {
        let (mut default, mut extras) = (None, Vec::new());
        for attribute in field.attrs.iter().filter(|a| a.path().is_ident("param")) {
            attribute.parse_nested_meta(|meta| {
                let key = meta.path.require_ident()?.to_string();
                let value: Expr = meta.value()?.parse()?;
                match key.as_str() {
                    "default" => default = Some(value),
                    "min" => extras.push(quote!(spec.low = ::std::ops::Bound::Included(f64::from(#value)))),
                    "above" => extras.push(quote!(spec.low = ::std::ops::Bound::Excluded(f64::from(#value)))),
                    "max" => extras.push(quote!(spec.high = ::std::ops::Bound::Included(f64::from(#value)))),
                    "below" => extras.push(quote!(spec.high = ::std::ops::Bound::Excluded(f64::from(#value)))),
                    "search" => extras.push(quote!(spec.search = Some(::schuss_core::SearchRange::#value))),
                    "raises" => extras.push(quote!(spec.raises = Some(::schuss_core::Raises::#value))),
                    _ => return Err(meta.error("expected default, min, above, max, below, search or raises")),
                }
                Ok(())
            })?;
        }
        let default = default.ok_or_else(|| Error::new_spanned(field, "add #[param(default = ...)]"))?;
        Ok(Self { field, default, extras })
    }

    fn key(&self) -> String {
        self.field.ident.as_ref().map(Ident::to_string).unwrap_or_default()
    }

    fn spec(&self) -> Tokens {
        let (key, doc) = (self.key(), first_paragraph(&self.field.attrs));
        let Self { field: Field { ty, .. }, default, extras } = self;
        quote!({
            #[allow(unused_mut)]
            let mut spec = ::schuss_core::ParamSpec::new::<#ty>(#key, #doc, &#default);
            #(#extras;)*
            spec
        })
    }

    fn builder(&self) -> Tokens {
        let Field { ident, ty, attrs, .. } = self.field;
        let docs = attrs.iter().filter(|a| a.path().is_ident("doc"));
        // `Into` lets callers leave out `Some`; on other types it would stop literals being inferred.
        let optional = quote!(#ty).to_string().starts_with("Option");
        let (accepted, value) =
            if optional { (quote!(impl Into<#ty>), quote!(value.into())) } else { (quote!(#ty), quote!(value)) };
        quote! {
            #(#docs)*
            #[must_use]
            pub fn #ident(mut self, value: #accepted) -> Self {
                self.#ident = #value;
                self
            }
        }
    }
}

fn first_paragraph(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value().trim().to_owned()),
            _ => None,
        },
        _ => None,
    });
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

fn choice(input: &DeriveInput) -> Result<Tokens> {
    let Data::Enum(data) = &input.data else {
        return Err(Error::new_spanned(input, "Choice needs an enum"));
    };
    let choice = &input.ident;
    let variants: Vec<_> = data.variants.iter().map(|v| &v.ident).collect();
    let words: Vec<_> = variants.iter().map(|v| snake_case(&v.to_string())).collect();
    let expected = format!("one of {}", words.join(", "));
    Ok(quote! {
        impl ::schuss_core::ParamType for #choice {
            fn expected() -> String {
                #expected.to_owned()
            }

            fn to_value(&self) -> ::schuss_core::Value {
                ::schuss_core::Value::from(match self { #(Self::#variants => #words),* })
            }

            fn from_value(value: &::schuss_core::Value) -> Option<Self> {
                match value.as_text()? {
                    #(#words => Some(Self::#variants),)*
                    _ => None,
                }
            }
        }
    })
}

fn snake_case(camel: &str) -> String {
    let mut snake = String::new();
    for letter in camel.chars() {
        if letter.is_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}
