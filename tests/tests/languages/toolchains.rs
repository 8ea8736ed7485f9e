//! Gives a world the toolchains of `pi ext build`. The program `extension-cost` uses this file too.

use std::{env, fs, os::unix::fs::symlink, time::Duration};

use pi_tests::{Pi, World, binary, tool_path};

/// Enough to compile a toolchain's libraries on a busy machine.
const BUILD_DEADLINE: Duration = Duration::from_secs(1800);
/// Within the folder of installed programs.
const FOLDERS: [&str; 4] = ["cargo/bin", "go/bin", "node/bin", "python/bin"];
/// The module that Go's bindings import, at the version that wit-bindgen is written for.
const GO_MODULE: &str = "go.bytecodealliance.org/pkg";
const GO_VERSION: &str = "v0.2.3";

/// Writes a template into a folder of the world.
pub fn new_project(world: &World, folder: &str, language: &str) {
    fs::create_dir(world.path("~/bin")).expect("a scratch folder");
    symlink(binary(), world.path("~/bin/pi")).expect("a link to pi");
    world.pi(["ext", "new", folder, "--lang", language]).run().success();
    if language == "go" {
        fill_go_proxy(world);
    }
}

/// Gives a command the toolchains, and this machine's settings for them, but the world's agent folder.
pub fn with_toolchains(world: &World, command: Pi) -> Pi {
    let is_kept = |name: &str| {
        !["PI_", "XDG_CACHE_HOME", "CARGO_TARGET_DIR", "CARGO_BUILD_"].iter().any(|own| name.starts_with(own))
    };
    let inherited = env::vars().filter(|(name, _)| is_kept(name));
    let folders = [world.path("~/bin")].into_iter().chain(FOLDERS.map(tool_path));
    let usual = env::var_os("PATH").unwrap_or_default();
    inherited
        .fold(command, |command, (name, value)| command.env(&name, value))
        .env("PATH", env::join_paths(folders.chain(env::split_paths(&usual))).expect("a search path"))
        .env("PI_CODING_AGENT_DIR", world.agent())
        .env("GOPROXY", format!("file://{}", world.path("~/go-proxy").display()))
        .env("GOSUMDB", "off")
        .env("GOMODCACHE", world.path("~/go-modules"))
        .env("GOFLAGS", "-modcacherw -trimpath")
        .deadline(BUILD_DEADLINE)
}

/// Lays out the copy of the module in wit-bindgen's crate as a module proxy, from which `go` fetches it.
fn fill_go_proxy(world: &World) {
    const ZIP: &str = "import shutil, sys; shutil.make_archive(sys.argv[1], 'zip', '.', sys.argv[2])";
    let (source, inside) = (tool_path("go-pkg"), format!("{GO_MODULE}@{GO_VERSION}"));
    let stem = format!("~/go-proxy/{GO_MODULE}/@v/{GO_VERSION}");
    world.write(format!("{stem}.mod"), fs::read(source.join("go.mod")).expect("the module"));
    world.write(format!("{stem}.info"), format!(r#"{{"Version": "{GO_VERSION}"}}"#));

    let link = world.path("~/go-source").join(&inside);
    fs::create_dir_all(link.parent().expect("a folder")).expect("a scratch folder");
    symlink(source, link).expect("a link to the module");
    let zip = world.program("python3").args(["-c", ZIP]).arg(world.path(stem)).arg(inside);
    zip.cwd(world.path("~/go-source")).run().success();
}
