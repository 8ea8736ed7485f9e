//! The agent loop, with no I/O of its own.
