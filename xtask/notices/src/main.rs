//! Prints the third-party notices of the `pi` binary for this machine. Run it from the root of the checkout.
//!
//! It fails if it can find no licence for something.

mod crates;
mod npm;
mod work;

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use work::Work;

const PREFACE: &str = "\
THIRD-PARTY NOTICES

The pi binary holds the works below, each under its own licence. The source of each crate and npm package is published
under the name and version given, and none was changed. The numbers after a work refer to the texts at the end. Where a
package comes with no licence file, its authors are named, and the texts are the standard ones of its licence.";

const CATALOGUE: &str = "host/providers/src/catalogue/models";

fn main() -> Result<()> {
    let sh = &Shell::new()?;
    let sections = [
        ("Crates of the program", crates::of_host(sh)?),
        ("Crates of the bundled components, with QuickJS in rquickjs-sys", crates::of_guests(sh)?),
        ("npm packages of the script runtime", npm::of_script_runtime(sh)?),
        ("Standard libraries", standard_libraries(sh)?),
        ("Syntax definitions", syntax_definitions()),
        ("Data sets", vec![catalogue(sh)?]),
    ];
    print!("{}", render(&sections));
    Ok(())
}

/// Lists the works, and then each different text once.
fn render(sections: &[(&str, Vec<Work>)]) -> String {
    let mut numbers = BTreeMap::new();
    let (mut list, mut texts) = (format!("{PREFACE}\n"), String::new());
    for (title, works) in sections {
        list += &format!("\n{title}\n{}\n", "=".repeat(title.len()));
        for work in works {
            list += &work.label;
            for text in &work.texts {
                let next = numbers.len() + 1;
                let number = *numbers.entry(Vec::from_iter(text.split_whitespace())).or_insert(next);
                if number == next {
                    texts += &format!("\n{:=<80}\n\n{}\n", format!("[{number}] "), text.trim_end());
                }
                list += &format!(" [{number}]");
            }
            list.push('\n');
        }
    }
    list + &texts
}

/// What Rust's targets link in. The toolchain has no plain text of their terms.
fn standard_libraries(sh: &Shell) -> Result<Vec<Work>> {
    let version = cmd!(sh, "rustc --version").read()?;
    let rust = format!("The standard library of {version}");
    let libc_authors = "Rich Felker and the musl contributors, Nuxi and the cloudlibc contributors, Doug Lea, \
                        and the wasi-libc contributors";
    Ok(vec![
        Work::standard(&rust, "(MIT OR Apache-2.0) AND Unicode-3.0", "The Rust Project Developers")?,
        Work::standard("wasi-libc", "MIT AND BSD-2-Clause AND CC0-1.0", libc_authors)?,
    ])
}

fn syntax_definitions() -> Vec<Work> {
    let listing = two_face::acknowledgement::listing();
    let work = |licence: &two_face::acknowledgement::License| {
        let folder = licence.rel_path.parent().unwrap_or(Path::new(""));
        Work { label: format!("{}, by way of bat", folder.display()), texts: vec![licence.text.clone()] }
    };
    listing.for_syntaxes().iter().map(work).collect()
}

fn catalogue(sh: &Shell) -> Result<Work> {
    let read =
        |name| sh.read_file(Path::new(CATALOGUE).join(name)).context("run this from the checkout's root");
    let versions = read("VERSIONS")?.trim().replace('\n', " and ");
    Ok(Work { label: format!("The model catalogue, from {versions}"), texts: vec![read("NOTICE")?] })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_that_several_works_share_is_given_once() {
        let work = |label: &str, texts: &[&str]| Work {
            label: label.into(),
            texts: texts.iter().copied().map(String::from).collect(),
        };
        let works = vec![work("a", &["Be kind."]), work("b", &["Be fair.", "Be\r\n  kind.\n"])];
        let notices = render(&[("Things", works)]);
        assert!(notices.contains("\na [1]\nb [2] [1]\n"), "{notices}");
        assert_eq!(notices.matches("kind.").count(), 1);
    }
}
