//! The `signal` module.
