//! The `#[gmp::main]` and `#[gmp::test]` attributes.
