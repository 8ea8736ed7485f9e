//! Sessions through the crate's public interface, on real files.

mod compaction;
mod copies;
mod damage;
mod kit;
mod store;
mod tree;
mod writing;
