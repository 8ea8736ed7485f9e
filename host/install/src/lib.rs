//! Packages from npm, git, local folders and the binary itself: finding what they contribute, and installing them.
//!
//! [`resolve`] runs at every start, with no request and no process. Whether an extension may run is not decided
//! here: this crate only says which source it came from.

mod entries;
mod error;
mod git;
mod installer;
mod lock;
mod manifest;
mod news;
mod npm;
mod pack;
mod platform;
mod resolve;
mod source;
mod staging;
mod store;
mod switch;

pub use entries::{Configured, configured, matching, remove};
pub use error::{Error, Result};
pub use installer::{HttpSetup, Installer, Network, Staged};
pub use manifest::{Manifest, PiManifest};
pub use news::news;
pub use pack::{Packed, pack};
pub use resolve::{Code, Extension, Package, Resolved, Resource, ResourceFlags, inventory, resolve};
pub use source::{GitSource, NpmSource, Source};
pub use store::identity;
pub use switch::set_enabled;
