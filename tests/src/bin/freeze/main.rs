//! Records this version's fixtures for `tests/tests/release`. Run it with `cargo xtask freeze`.
//!
//! It writes only what is missing, since a released version's fixtures never change.

mod components;
mod stored;

use std::{fs, io};

use pi_tests::Fixtures;

fn main() -> io::Result<()> {
    let fixtures = Fixtures::of(env!("CARGO_PKG_VERSION"));
    let missing = |name| Some(fixtures.path(name)).filter(|path| !path.exists());
    fs::create_dir_all(fixtures.path(""))?;
    if let Some(path) = missing("pi-probe.tgz") {
        fs::write(path, components::probe_package()?)?;
    }
    if let Some(path) = missing("whole-contract.wasm") {
        components::write_whole_contract(&path)?;
    }
    if missing("agent").is_some() {
        stored::record(&fixtures);
    }
    Ok(())
}
