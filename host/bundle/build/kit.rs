//! Embedding what `pi ext new` writes: the contract, the SDKs and the templates.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::{packages, watch};

/// What tools leave beside the sources, and the SDKs' own tests.
const LEFT_OUT: [&str; 5] = ["target/", "__pycache__/", "node_modules/", "_cache/", "sdk/rust/tests/"];

/// An expression for the files, named by their paths in the checkout.
pub fn embed(root: &Path) -> Result<String> {
    let mut paths = BTreeSet::new();
    for folder in ["sdk", "wit"] {
        watch(&root.join(folder));
        packages::collect(root, folder, &mut paths)?;
    }
    paths.retain(|path| !LEFT_OUT.iter().any(|part| path.contains(part)));
    let files: Vec<_> = paths.iter().map(|path| crate::embed_file(path, &root.join(path))).collect();
    Ok(format!("&[{}]", files.join(",\n")))
}
