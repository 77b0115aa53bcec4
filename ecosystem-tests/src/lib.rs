//! Compiles the code of the guides in `docs/`. The tests are in `tests/ecosystem/`.
