//! Installs what the build and the tests need: system packages through apt, and the rest into one folder.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

use crate::model;

const BUILD_PACKAGES: &[&str] = &["build-essential", "clang-19", "llvm-19", "wasi-libc", "curl", "git"];
const TEST_PACKAGES: &[&str] = &[
    "chromium",
    "fd-find",
    "jq",
    "libclang-rt-19-dev-wasm32",
    "lld-19",
    "man-db",
    "openssl",
    "postgresql",
    "procps",
    "python3-venv",
    "ripgrep",
    "shellcheck",
    "tmux",
    "xclip",
    "xvfb",
];
const PYTHON_TOOLS: &[&str] = &["clang-format==23.1.8", "mypy==2.5.0", "ruff==0.17.8"];
const WIT_BINDGEN: &str = "0.61.1";

/// Programs that are not part of the product, kept out of the way.
pub struct Tools<'a> {
    sh: &'a Shell,
    pub folder: PathBuf,
}

impl<'a> Tools<'a> {
    /// In `PI_TEST_TOOLS`, or else under the target folder.
    pub fn new(sh: &'a Shell) -> Result<Self> {
        let folder = sh.create_dir(env::var_os("PI_TEST_TOOLS").unwrap_or_else(|| "target/tools".into()))?;
        Ok(Self { sh, folder })
    }

    /// What `cargo build` needs: a C compiler for WebAssembly, Node, and Rust's WebAssembly target.
    pub fn for_building(&self) -> Result<()> {
        self.system_packages(BUILD_PACKAGES)?;
        if which::which("npm").is_err() {
            self.put_on_path(&self.node()?)?;
        }
        Ok(cmd!(self.sh, "rustup target add wasm32-wasip2").run()?)
    }

    /// The real counterparts that the tests run against, named in the variables that they read.
    pub fn for_testing(&self) -> Result<()> {
        let sh = self.sh;
        self.for_reference()?;
        self.system_packages(TEST_PACKAGES)?;
        self.for_languages()?;
        cmd!(sh, "rustup component add clippy rustfmt").run()?;
        sh.set_var("PI_TEST_LLAMA_SERVER", self.llama_server()?);
        sh.set_var("PI_TEST_LLAMA_MODEL", model::obtain(sh, &self.folder)?);
        Ok(())
    }

    /// pi itself and the other npm programs of `tests/tools/package.json`, with the Node that they need.
    pub fn for_reference(&self) -> Result<()> {
        let sh = self.sh;
        self.put_on_path(&self.node()?)?;
        self.for_building()?;
        let wanted = sh.read_file("tests/tools/package.json")?;
        let installed = self.folder.join("node_modules/.installed");
        if sh.read_file(&installed).ok().as_ref() != Some(&wanted) {
            let _inside = sh.push_dir(&self.folder);
            sh.write_file("package.json", &wanted)?;
            cmd!(sh, "npm install --ignore-scripts --no-package-lock").run()?;
            sh.write_file(installed, wanted)?;
        }
        sh.set_var("PI_TEST_TOOLS", &self.folder);
        Ok(())
    }

    /// The toolchains of `pi ext build`, and their linters.
    fn for_languages(&self) -> Result<()> {
        let sh = self.sh;
        self.conda("go", &["go-nocgo>=1.25"])?;
        let python = self.folder.join("python");
        cmd!(sh, "python3 -m venv {python}").run()?;
        cmd!(sh, "{python}/bin/pip install --quiet --disable-pip-version-check {PYTHON_TOOLS...}").run()?;

        let root = self.folder.join("cargo");
        let install =
            || cmd!(sh, "cargo install --quiet --locked --debug --no-default-features --root {root}");
        install().args([&format!("wit-bindgen-cli@{WIT_BINDGEN}"), "--features=c,go"]).run()?;
        if !root.join("bin/wasm-tools").exists() {
            install().args(["wasm-tools@~1.258", "--features=component"]).run()?;
        }
        self.go_runtime()
    }

    /// The Go module that wit-bindgen's bindings import. Its crate has a copy, which spares the tests a proxy.
    fn go_runtime(&self) -> Result<()> {
        let (sh, target) = (self.sh, self.folder.join("go-pkg"));
        if target.exists() {
            return Ok(());
        }
        let scratch = sh.create_temp_dir()?;
        let _inside = sh.push_dir(scratch.path());
        cmd!(sh, "cargo init --quiet --name scratch --vcs none").run()?;
        cmd!(sh, "cargo add --quiet wit-bindgen-go@={WIT_BINDGEN}").run()?;
        cmd!(sh, "cargo vendor --quiet").ignore_stdout().run()?;
        Ok(cmd!(sh, "cp -R vendor/wit-bindgen-go/src/pkg {target}").run()?)
    }

    pub fn llama_server(&self) -> Result<PathBuf> {
        Ok(self.conda("llama", &["llama.cpp=*=cpu*"])?.join("llama-server"))
    }

    pub fn cargo_deny(&self) -> Result<PathBuf> {
        Ok(self.conda("deny", &["cargo-deny=0.19"])?.join("cargo-deny"))
    }

    pub fn actionlint(&self) -> Result<PathBuf> {
        Ok(self.conda("actionlint", &["actionlint=1.7"])?.join("actionlint"))
    }

    fn node(&self) -> Result<PathBuf> {
        self.conda("node", &["nodejs=24"])
    }

    fn put_on_path(&self, folder: &Path) -> Result<()> {
        let rest = self.sh.var_os("PATH").unwrap_or_default();
        self.sh.set_var("PATH", env::join_paths([folder.into()].into_iter().chain(env::split_paths(&rest)))?);
        Ok(())
    }

    /// Installs conda-forge packages into a folder of their own, and returns its `bin`.
    fn conda(&self, name: &str, packages: &[&str]) -> Result<PathBuf> {
        let prefix = self.folder.join(name);
        if !prefix.join("conda-meta/history").exists() {
            let micromamba = self.micromamba()?;
            cmd!(
                self.sh,
                "{micromamba} create --yes --quiet --prefix {prefix} --channel conda-forge {packages...}"
            )
            .run()?;
        }
        Ok(prefix.join("bin"))
    }

    fn micromamba(&self) -> Result<PathBuf> {
        let own = self.folder.join("micromamba");
        if let Ok(found) = which::which("micromamba").or_else(|_| which::which(&own)) {
            return Ok(found);
        }
        let platform = match (env::consts::OS, env::consts::ARCH) {
            ("linux", "x86_64") => "linux-64",
            ("linux", "aarch64") => "linux-aarch64",
            ("macos", "aarch64") => "osx-arm64",
            _ => bail!("Install micromamba, then run this again."),
        };
        self.system_packages(&["curl"])?;
        let url = format!(
            "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-{platform}"
        );
        cmd!(self.sh, "curl --fail --location --no-progress-meter --output {own} {url}").run()?;
        cmd!(self.sh, "chmod +x {own}").run()?;
        Ok(own)
    }

    /// Where there is no apt, the step that misses a program says what to install.
    fn system_packages(&self, packages: &[&str]) -> Result<()> {
        let sh = self.sh;
        let are_installed =
            || cmd!(sh, "dpkg --status {packages...}").quiet().ignore_stdout().ignore_stderr().run().is_ok();
        if which::which("apt-get").is_ok() && !are_installed() {
            let as_root = if cmd!(sh, "id -u").read()? == "0" { "env" } else { "sudo" };
            cmd!(sh, "{as_root} apt-get update -qq").run()?;
            cmd!(sh, "{as_root} DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends {packages...}").run()?;
        }
        Ok(())
    }
}
