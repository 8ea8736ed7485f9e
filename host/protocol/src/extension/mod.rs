//! The seam between the harness and the sandbox. It mirrors `wit/`, whose comments are the reference.
//!
//! The harness calls an [`Extension`] and decides order, and what answers and failures mean. The sandbox calls
//! an [`ExtensionHost`], after checking the permission that each import needs.

mod description;
mod guest;
mod hook;
mod host;

pub use description::*;
pub use guest::*;
pub use hook::*;
pub use host::*;
