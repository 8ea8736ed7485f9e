//! The packages that `builtin:NAME` names, and the script runtime, embedded in the binary.
//!
//! The build script takes each folder of `packages/` and `extensions/` whose `package.json` has a `pi` key. It
//! embeds the manifest, the README and whatever `files` lists. Each `CRATE.wasm` in `pi.extensions` is built from
//! the guest crate of that name, and `pi.aliases` gives the package further names.
//!
//! With `PI_COMPONENTS_DIR` set, nothing is built: components come from that folder, and a package whose
//! component is not there is left out.

use pi_protocol::bundle::{self, Bundle};

/// Everything that is embedded.
pub static BUNDLE: Bundle = include!(concat!(env!("OUT_DIR"), "/bundle.rs"));

/// The files of `wit/` and `sdk/`, from which `pi ext new` makes a project.
pub static AUTHORING_KIT: &[bundle::BundledFile] = include!(concat!(env!("OUT_DIR"), "/kit.rs"));
