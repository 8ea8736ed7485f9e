//! Runs extensions as WebAssembly components, under their grants.
