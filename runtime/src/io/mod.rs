//! The `io` module.
