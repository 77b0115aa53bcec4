//! The `window` module.
