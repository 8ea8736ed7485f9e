//! Packages from npm, git, local folders and the binary itself: finding what they contribute, and installing them.
//!
//! [`resolve`] runs at every start, with no request and no process. Whether an extension may run is not decided
//! here: this crate only says which source it came from.

mod error;
mod manifest;
mod resolve;
mod source;
mod store;

pub use error::{Error, Result};
pub use manifest::{Manifest, PiManifest};
pub use resolve::{Code, Extension, Package, Resolved, Resource, ResourceFlags, inventory, resolve};
pub use source::{GitSource, NpmSource, Source};
pub use store::identity;
