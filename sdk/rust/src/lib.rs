//! Write pi extensions in Rust.
