//! Compiles and runs the code in the README and `docs/`. The tests are in `tests/ecosystem/`.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    blocking: "docs/blocking.md",
    channels: "docs/channels.md",
    diagnostics: "docs/diagnostics.md",
    from_go: "docs/from-go.md",
    from_tokio: "docs/from-tokio.md",
    http: "docs/http.md",
    network: "docs/network.md",
    pools: "docs/pools.md",
    time: "docs/time.md",
    windows: "docs/windows.md",
}
