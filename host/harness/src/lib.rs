//! One conversation with a coding agent: commands in, events out.

pub mod extensions;
