//! Making a release: the archive, its notices, and the fixtures that later releases are held to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::setup::Tools;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each shell, and the place under a prefix such as `/usr/local` where it looks for completions.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/pi"),
    ("zsh", "share/zsh/site-functions/_pi"),
    ("fish", "share/fish/vendor_completions.d/pi.fish"),
];

/// Packs the binary given, or else a new release build, and writes the archive's checksum beside it.
pub fn dist(sh: &Shell, binary: Option<&String>) -> Result<()> {
    Tools::new(sh)?.for_building()?;
    let binary = binary.map_or_else(|| crate::build_release(sh), |path| Ok(sh.current_dir().join(path)))?;
    let reported = cmd!(sh, "{binary} --version").read()?;
    ensure!(reported.ends_with(&format!("+wasm.{VERSION}")), "{reported} is not this checkout's {VERSION}");

    let name = format!("pi-wasm-{VERSION}-{}", cmd!(sh, "rustc --print host-tuple").read()?);
    let staging = sh.create_temp_dir()?;
    let staging = staging.path();
    lay_out(sh, &binary, &staging.join(&name))?;

    // With the commit's date and no owner, the same binary always gives the same archive.
    let date = cmd!(sh, "git log -1 --format=%ct").read()?;
    let archive = format!("{name}.tar.gz");
    let _inside = sh.push_dir(output_folder(sh)?);
    cmd!(sh, "tar --create --gzip --file {archive} --directory {staging}")
        .args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=u=rwX,go=rX"])
        .args([format!("--mtime=@{date}"), name])
        .run()?;
    sh.write_file(format!("{archive}.sha256"), cmd!(sh, "sha256sum {archive}").read()? + "\n")?;
    sh.write_file("NOTES.md", release_notes(include_str!("../../CHANGELOG.md"), VERSION)?)?;
    println!("{}", sh.current_dir().join(archive).display());
    Ok(())
}

/// Writes the files of a release as they lie under an installation prefix.
fn lay_out(sh: &Shell, binary: &Path, prefix: &Path) -> Result<()> {
    sh.copy_file(binary, sh.create_dir(prefix.join("bin"))?.join("pi"))?;
    sh.write_file(prefix.join("share/man/man1/pi.1"), cmd!(sh, "{binary} man").read()? + "\n")?;
    for (shell, path) in COMPLETIONS {
        sh.write_file(prefix.join(path), cmd!(sh, "{binary} completions {shell}").read()? + "\n")?;
    }
    let documents = sh.create_dir(prefix.join("share/doc/pi-wasm"))?;
    for document in ["LICENSE".into(), "CHANGELOG.md".into(), notices(sh)?] {
        sh.copy_file(document, &documents)?;
    }
    Ok(())
}

/// Writes the third-party notices, and returns their path. It needs npm.
pub fn notices(sh: &Shell) -> Result<PathBuf> {
    let path = output_folder(sh)?.join("THIRD-PARTY-NOTICES");
    sh.write_file(&path, cmd!(sh, "cargo run --locked --quiet --package notices").read()? + "\n")?;
    Ok(path)
}

/// Records this version's fixtures with a new release build.
pub fn freeze(sh: &Shell) -> Result<()> {
    Tools::new(sh)?.for_testing()?;
    sh.set_var("PI_TEST_BINARY", crate::build_release(sh)?);
    Ok(cmd!(sh, "cargo run --locked --package pi-tests --bin freeze").run()?)
}

fn output_folder(sh: &Shell) -> Result<PathBuf> {
    Ok(sh.create_dir(crate::target_folder(sh).join("dist"))?)
}

/// The changelog's section on one version.
fn release_notes<'a>(changelog: &'a str, version: &str) -> Result<&'a str> {
    let mut sections = changelog.split("\n## ").filter_map(|section| section.split_once('\n'));
    let section = sections.find(|(heading, _)| heading.split(' ').next() == Some(version));
    Ok(section.with_context(|| format!("CHANGELOG.md has no section on {version}"))?.1.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_notes_are_one_versions_section() {
        let changelog =
            "# Log\n\n## 0.1.10\n\nNewer.\n\n## 0.1.1 - 2027-01-01\n\n### Added\n\n## 0.1.0\n\nOld.\n";
        assert_eq!(release_notes(changelog, "0.1.1").unwrap(), "### Added\n");
        assert!(release_notes(changelog, "0.2.0").is_err());
    }
}
