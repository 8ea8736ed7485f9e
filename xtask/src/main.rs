//! Set-up and build steps that Cargo can't express. Run them with `cargo xtask`.

mod catalogue;
mod checks;
mod model;
mod release;
mod setup;
mod trial;

use std::path::PathBuf;

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

const USAGE: &str = "\
cargo xtask TASK, where each task first installs what it needs:

  try [ARGUMENTS]   build pi and run it, on your provider or else on a small local model
  build             build target/release/pi
  test [ARGUMENTS]  run the tests; with arguments, cargo test gets them, in the host's workspace only
  bench [ROW…]      race pi; a word picks the rows whose name holds it
  lint              run the formatters, linters and type checkers, and check the dependencies' licences
  audit             check the dependencies against the RustSec advisories (needs GitHub)
  dist [BINARY]     pack a release archive in target/dist, from a new build or from that binary
  notices           write only the third-party notices there
  freeze            record this version's fixtures, which later versions must still read
  catalogue         regenerate the model catalogue (needs npm and pip)
  setup             only install what the tests need";

fn main() -> Result<()> {
    let sh = &Shell::new()?;
    sh.change_dir(sh.var("CARGO_MANIFEST_DIR").map(|xtask| PathBuf::from(xtask).with_file_name(""))?);
    forget_own_package();
    let words: Vec<String> = std::env::args().skip(1).collect();
    let (task, arguments) = words.split_first().map_or(("", &[][..]), |(task, rest)| (task, rest));
    match task {
        "try" => trial::run(sh, arguments),
        "build" => setup::Tools::new(sh)?.for_building().and_then(|()| build_release(sh)).map(drop),
        "test" => checks::test(sh, arguments),
        "bench" => bench(sh, arguments),
        "lint" => checks::lint(sh),
        "audit" => checks::dependencies(sh, &setup::Tools::new(sh)?, &["advisories"]),
        "dist" => release::dist(sh, arguments.first()),
        "notices" => setup::Tools::new(sh)?.for_building().and_then(|()| release::notices(sh)).map(drop),
        "freeze" => release::freeze(sh),
        "catalogue" => catalogue::run(sh),
        "setup" => setup::Tools::new(sh)?.for_testing(),
        _ => bail!(USAGE),
    }
}

/// Builds the program and returns its path.
fn build_release(sh: &Shell) -> Result<PathBuf> {
    cmd!(sh, "cargo build --locked --release").run()?;
    Ok(target_folder(sh).join("release/pi"))
}

fn target_folder(sh: &Shell) -> PathBuf {
    sh.current_dir().join(sh.var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

fn bench(sh: &Shell, arguments: &[String]) -> Result<()> {
    setup::Tools::new(sh)?.for_reference()?;
    sh.set_var("PI_TEST_BINARY", build_release(sh)?);
    if arguments.iter().any(|argument| argument == "--growth") {
        cmd!(sh, "cargo build --locked --release --package pi-wasm --package pi-harness --example embed")
            .run()?;
    }
    Ok(cmd!(sh, "cargo run --locked --release --package pi-tests --bin bench -- {arguments...}").run()?)
}

/// `cargo run` describes this crate in variables that some build scripts watch. Left in place, they would make a
/// plain `cargo build` and ours undo each other's work.
#[expect(unsafe_code, reason = "changing the environment is sound only while there is one thread")]
fn forget_own_package() {
    let is_own = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_own)) {
        // SAFETY: no other thread has started.
        unsafe { std::env::remove_var(name) };
    }
}
