//! Records this version's fixtures for `tests/tests/release`. Run it with `cargo xtask freeze`.

mod components;
mod stored;

use std::{fs, io};

use pi_tests::Fixtures;

fn main() -> io::Result<()> {
    let fixtures = Fixtures::of(env!("CARGO_PKG_VERSION"));
    let folder = fixtures.path("");
    assert!(!folder.exists(), "{} exists. A released version's fixtures never change.", folder.display());
    fs::create_dir_all(&folder)?;
    fs::write(fixtures.path("pi-probe.tgz"), components::probe_package()?)?;
    components::write_whole_contract(&fixtures.path("whole-contract.wasm"))?;
    stored::record(&fixtures);
    println!("{}", folder.display());
    Ok(())
}
