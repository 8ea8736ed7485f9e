//! Permissions and grants, as pure decisions.
//!
//! An extension makes [`Request`]s, the user's answers are kept as [`Grants`], and a [`Policy`] built from
//! the two decides each [`Action`]. Nothing here reads a file, asks a user or enforces a decision: the
//! sandbox and the harness do that.
//!
//! ```
//! use pi_policy::{Action, Decision, Grants, Places, Policy, Request, Subject};
//!
//! let requests = [Request::required("read:.".parse()?, "To count lines")];
//! let mut grants = Grants::default();
//! grants.accept(&requests);
//! let places = Places::new("/home/ada", "/home/ada/.pi/agent", "/src/app", "/home/ada/.cache/pi-wasm");
//! let policy = Policy::new(Subject::tried("lines", "./lines.wasm"), places.into(), &requests, &grants);
//!
//! assert_eq!(policy.decide(&Action::Read("/src/app/main.rs".as_ref())), Decision::Allow);
//! assert!(!policy.allows(&Action::Write("/src/app/main.rs".as_ref())));
//! # Ok::<(), pi_policy::ParseError>(())
//! ```

mod action;
mod command;
mod configured;
mod grants;
mod name;
mod origin;
mod path;
mod permission;
mod policy;
mod protected;
mod wording;

pub use action::{Action, Cause, Decision, Refusal, Subject};
pub use command::CommandLine;
pub use configured::{ConfigSource, Configured, ConfiguredKind};
pub use grants::{GRANTS_FILE, Grants, GrantsError, GrantsFile};
pub use name::{NamePattern, is_ambient_variable};
pub use origin::{OriginPattern, is_public_address};
pub use path::{DATA_FOLDER, PathPattern, Places};
pub use permission::{ParseError, Permission, Request};
pub use policy::{Access, Policy, Tree};
pub use wording::Confinement;
