//! The binary starts.
