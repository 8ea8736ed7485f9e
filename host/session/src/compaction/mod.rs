//! Decides when to summarise, and what. Prompts and model calls are the caller's.

mod branch;
mod cut;
mod files;
mod tokens;
mod transcript;

pub use branch::{BranchPlan, plan_branch};
pub use cut::{Plan, plan};
pub use files::FileLists;
pub use tokens::{Budget, estimate_tokens};
pub use transcript::transcript_pieces;
