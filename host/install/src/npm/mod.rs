//! An npm client: configuration, the registry, tarballs and dependency trees. It runs no script.

mod archive;
mod config;
mod integrity;
mod registry;
mod releases;
mod tree;

pub(crate) use archive::Unpacker;
pub(crate) use registry::{MAX_PACKED_BYTES, Registry};
pub(crate) use tree::{Pins, install_dependencies};
