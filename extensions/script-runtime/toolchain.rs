//! Finds the C toolchain that compiles QuickJS to WebAssembly.
//!
//! A build script can't set variables for another crate's, so whoever runs Cargo on this crate
//! includes this file and passes them on.

use std::path::Path;
use std::process::Command;

const INSTALL: &str = "Install them with:
  Debian, Ubuntu:  sudo apt-get install clang-19 llvm-19 wasi-libc
  macOS:           brew install llvm wasi-libc   (and put llvm's bin folder on PATH)
or set WASI_SDK to the folder of a wasi-sdk release.";

const HEADER_FOLDERS: [&str; 5] = [
    "/usr/include/wasm32-wasi",
    "/usr/share/wasi-sysroot/include/wasm32-wasi",
    "/usr/share/wasi-sysroot/include/wasm32-wasip2",
    "/opt/homebrew/share/wasi-sysroot/include/wasm32-wasip2",
    "/usr/local/share/wasi-sysroot/include/wasm32-wasip2",
];

/// The variables for Cargo, or a message that says what to install.
pub fn environment() -> Result<Vec<(&'static str, String)>, String> {
    if std::env::var_os("WASI_SDK").is_some() {
        return Ok(Vec::new());
    }
    let missing = |what| {
        format!("The TypeScript runtime needs clang, llvm-ar and wasi-libc; {what} is missing.\n{INSTALL}")
    };
    let compiler = program("clang").ok_or_else(|| missing("clang"))?;
    let archiver = program("llvm-ar").ok_or_else(|| missing("llvm-ar"))?;
    let headers = HEADER_FOLDERS.iter().find(|folder| Path::new(folder).join("stdio.h").is_file());
    let headers = headers.ok_or_else(|| missing("wasi-libc"))?;
    Ok(vec![
        // Otherwise QuickJS's build script downloads a toolchain of its own.
        ("RQUICKJS_SYS_NO_WASI_SDK", "1".to_owned()),
        ("CC_wasm32_wasip2", compiler),
        ("AR_wasm32_wasip2", archiver),
        ("CFLAGS_wasm32_wasip2", format!("-isystem {headers}")),
    ])
}

/// The program under its Debian name or its plain one. Version 19 is the first to know `wasm32-wasip2` well.
fn program(name: &str) -> Option<String> {
    let runs =
        |name: &String| Command::new(name).arg("--version").output().is_ok_and(|run| run.status.success());
    (19..=22).map(|version| format!("{name}-{version}")).chain([name.to_owned()]).find(runs)
}
