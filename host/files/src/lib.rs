//! Atomic writes, pi's lock, and JSON files as people save them.
