//! The host's half of running TypeScript extensions: which file an import names, whether the
//! script may import it, and that file as code which the script runtime can evaluate.
//!
//! The runtime itself is a component, `extensions/script-runtime`. It supplies Node's and pi's
//! modules on its own and asks [`Modules`] only for files.

mod cache;
mod compile;
mod error;
mod locate;
mod modules;
mod package;
mod platform;
mod scope;

pub use error::Error;
pub use modules::{ImportKind, Modules};
pub use package::Package;

use std::path::Path;

/// File endings that hold code.
const CODE_ENDINGS: [&str; 8] = ["ts", "js", "mts", "mjs", "cts", "cjs", "tsx", "jsx"];

/// Whether `path` names a TypeScript or JavaScript file.
pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|ending| CODE_ENDINGS.iter().any(|known| ending == *known))
}
