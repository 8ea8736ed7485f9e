//! Getting the components: built by a nested Cargo, or taken from `PI_COMPONENTS_DIR`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::watch;

#[path = "../../../extensions/script-runtime/toolchain.rs"]
mod toolchain;

const TARGET: &str = "wasm32-wasip2";

/// What the outer Cargo sets for the host's build, and would be wrong for the guests'.
const HOST_VARIABLES: [&str; 4] =
    ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_BUILD_DIR"];

/// A folder of components.
pub struct Guests {
    folder: PathBuf,
    prebuilt: bool,
}

impl Guests {
    /// Builds these crates of the guest workspace, unless prebuilt components are given.
    pub fn obtain(root: &Path, out: &Path, crates: &[&str]) -> Result<Self> {
        println!("cargo::rerun-if-env-changed=PI_COMPONENTS_DIR");
        if let Some(folder) = env::var_os("PI_COMPONENTS_DIR") {
            return Ok(Self { folder: folder.into(), prebuilt: true });
        }
        watch(&root.join("sdk/rust"));
        watch(&root.join("wit"));
        install_target()?;
        // `out` is TARGET/PROFILE/build/CRATE/out. All profiles, and the tests, share one build of the guests.
        let target_folder =
            out.ancestors().nth(4).context("OUT_DIR is not in a target folder")?.join("guests");
        let mut cargo = Command::new(env::var("CARGO")?);
        cargo.args(["build", "--release", "--target", TARGET, "--target-dir"]).arg(&target_folder);
        // A component's file has `_` where its crate's name has `-`.
        cargo.args(crates.iter().map(|name| format!("--package={}", name.replace('_', "-"))));
        cargo.current_dir(root.join("extensions"));
        cargo.envs(toolchain::environment().map_err(anyhow::Error::msg)?);
        for name in HOST_VARIABLES {
            cargo.env_remove(name);
        }
        ensure!(
            cargo.status()?.success(),
            "the bundled components failed to build: see Cargo's output below"
        );
        Ok(Self { folder: target_folder.join(TARGET).join("release"), prebuilt: false })
    }

    /// A crate's component, or `None` if it is not among the prebuilt ones.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.folder.join(format!("{}.wasm", name.replace('-', "_")));
        if self.prebuilt {
            if !path.exists() {
                // Watching a missing file would run this script at every build.
                watch(&self.folder);
                return Ok(None);
            }
            watch(&path);
        }
        fs::read(&path).map(Some).with_context(|| format!("cannot read {}", path.display()))
    }
}

fn install_target() -> Result<()> {
    let answer =
        Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    let libraries = PathBuf::from(String::from_utf8(answer.stdout)?.trim());
    if !libraries.exists() {
        // The check below covers a missing rustup and a failed download alike.
        let _ = Command::new("rustup").args(["target", "add", TARGET]).status();
    }
    ensure!(
        libraries.exists(),
        "Rust's {TARGET} target is missing. Install it with: rustup target add {TARGET}"
    );
    Ok(())
}
