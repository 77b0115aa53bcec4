//! The `#[gmp::main]` and `#[gmp::test]` attributes. Use them through the `gmp` library.

use proc_macro2::{TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{AttrStyle, Error, Expr, ItemFn, LitStr, Path, ReturnType, Type, parse_quote};

/// Runs an `async fn` on a runtime of its own.
///
/// ```text
/// #[gmp::main(procs = 4)]
/// async fn main() { /* ... */ }
/// ```
///
/// The body is polled on the calling thread, as by `block_on`. When it ends, the remaining tasks are
/// cancelled. One that is stuck delays the return by three seconds at most, and is named on stderr.
///
/// | Option | Meaning |
/// |---|---|
/// | `procs = 4` | The number of Ps. The default is `GMP_MAXPROCS`, or one per core |
/// | `handoff = false` | The monitor takes no P from a stuck task |
/// | `start_paused = true` | The clock stands still, and jumps ahead when all is idle |
/// | `crate = "name"` | What the library is called, if not `gmp` |
/// | `worker_threads`, `flavor` | tokio's options: `procs`, and `"current_thread"` for one P |
///
/// It panics if the runtime cannot start, as when `GMP_MAXPROCS` is invalid.
#[proc_macro_attribute]
pub fn main(
    options: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    expand(options.into(), item.into(), TokenStream::new()).into()
}

/// Makes an `async fn` a test with a runtime of its own. The options are those of
/// [`main`](macro@main).
#[proc_macro_attribute]
pub fn test(
    options: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let mark = quote!(#[::core::prelude::v1::test]);
    expand(options.into(), item.into(), mark).into()
}

fn expand(options: TokenStream, item: TokenStream, mark: TokenStream) -> TokenStream {
    wrap(options, item.clone(), mark).unwrap_or_else(|error| {
        // The item stays, so that editors can still find their way in it.
        let error = error.into_compile_error();
        quote!(#error #item)
    })
}

fn wrap(options: TokenStream, item: TokenStream, mark: TokenStream) -> syn::Result<TokenStream> {
    let ItemFn {
        attrs,
        vis,
        modifiers,
        mut sig,
        block,
    } = syn::parse2(item)?;
    modifiers.require_empty()?;
    if sig.asyncness.take().is_none() {
        return Err(Error::new(sig.fn_token.span, "this must be an `async fn`"));
    }
    let Options { gmp, settings } = Options::parse(options)?;
    // An async block takes its type from its first `return`. One that never runs gives it the
    // function's, so that the body can coerce its results.
    let typed = match &sig.output {
        ReturnType::Type(_, output) if can_be_named(output) => {
            quote! {
                if let ::core::option::Option::Some(output) = ::core::option::Option::None::<#output> {
                    return output;
                }
            }
        }
        _ => TokenStream::new(),
    };
    let statements = &block.stmts;
    let body = quote_spanned!(block.span()=> async { #typed #(#statements)* });
    let (outer, inner): (Vec<_>, Vec<_>) = attrs
        .iter()
        .partition(|attr| matches!(attr.style, AttrStyle::Outer));
    Ok(quote! {
        #mark
        #(#outer)*
        #vis #sig {
            #(#inner)*
            #gmp::runtime::entry::run(
                (&mut #gmp::runtime::Builder::new()) #(#settings)*,
                ::core::pin::pin!(#body),
            )
        }
    })
}

/// Whether the type can be written inside a function, as `!` and anything with `impl` cannot.
fn can_be_named(output: &Type) -> bool {
    fn has_impl(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => has_impl(group.stream()),
            TokenTree::Ident(word) => word == "impl",
            _ => false,
        })
    }
    !matches!(output, Type::Never(_)) && !has_impl(quote!(#output))
}

struct Options {
    gmp: Path,
    /// Calls on the runtime's builder.
    settings: Vec<TokenStream>,
}

impl Options {
    fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self {
            gmp: parse_quote!(::gmp),
            settings: Vec::new(),
        };
        let mut seen = Vec::new();
        let parser = syn::meta::parser(|option| {
            let name = option.path.require_ident()?;
            if seen.contains(name) {
                return Err(option.error(format!("`{name}` is given twice")));
            }
            seen.push(name.clone());
            match name.to_string().as_str() {
                "procs" | "worker_threads" | "handoff" | "start_paused" => {
                    let value: Expr = option.value()?.parse()?;
                    options.settings.push(quote!(.#name(#value)));
                }
                "flavor" => match option.value()?.parse::<LitStr>()?.value().as_str() {
                    "multi_thread" => {}
                    "current_thread" => options.settings.push(quote!(.procs(1))),
                    _ => {
                        return Err(option.error("expected \"multi_thread\" or \"current_thread\""));
                    }
                },
                "crate" => options.gmp = option.value()?.parse::<LitStr>()?.parse()?,
                _ => {
                    let known = "`procs`, `handoff`, `start_paused` or `crate`";
                    return Err(option.error(format!("unknown option `{name}`; expected {known}")));
                }
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}
