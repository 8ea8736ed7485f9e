//! Building the components that stand for this version's contract.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use pi_tests::{Fixtures, json, repository, tarball, tool_path};

/// The `probe`, built small and with no path of this machine, as an npm package.
pub fn probe_package() -> io::Result<Vec<u8>> {
    let (root, target) = (repository(), repository().join("target/freeze"));
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo_home = cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo"))).unwrap_or_default();
    let mut private = vec![root.clone()];
    private.extend(fs::read_dir(cargo_home.join("registry/src"))?.flatten().map(|entry| entry.path()));
    let flags: Vec<_> =
        private.iter().map(|path| format!("--remap-path-prefix={}=.", path.display())).collect();

    let profile = ["opt-level='z'", "lto=true", "codegen-units=1", "strip='symbols'"];
    run(Command::new("cargo")
        .args(["build", "--locked", "--release", "--package=probe", "--target=wasm32-wasip2", "--target-dir"])
        .arg(&target)
        .args(profile.map(|setting| format!("--config=profile.release.{setting}")))
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .current_dir(root.join("extensions")))?;

    let manifest = json!({
        "name": Fixtures::PACKAGE,
        "version": "1.0.0",
        "engines": {"pi:extension": "^1.0.0"},
        "pi": {"extensions": ["./probe.wasm"]},
    });
    let component = fs::read(target.join("wasm32-wasip2/release/probe.wasm"))?;
    Ok(tarball([("package.json", manifest.to_string().into_bytes()), ("probe.wasm", component)]))
}

/// A component that imports and exports every function of the contract, and traps in each export.
pub fn write_whole_contract(path: &Path) -> io::Result<()> {
    let tool = |action| {
        let mut command = Command::new(tool_path("cargo/bin/wasm-tools"));
        command.args(["component", action, "--output"]).arg(path);
        command
    };
    run(tool("embed").args(["--dummy-names=legacy", "--world=runtime"]).arg(repository().join("wit")))?;
    run(tool("new").arg(path))
}

fn run(command: &mut Command) -> io::Result<()> {
    let succeeded = command.status()?.success();
    succeeded.then_some(()).ok_or_else(|| io::Error::other(format!("{command:?} failed")))
}
