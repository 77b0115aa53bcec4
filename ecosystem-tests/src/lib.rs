//! Compiles the code of the guides in `docs/`. The tests are in `tests/ecosystem/`.

#[cfg(doctest)]
#[doc = include_str!("../../docs/from-tokio.md")]
mod from_tokio {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/from-go.md")]
mod from_go {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/http.md")]
mod http {}
