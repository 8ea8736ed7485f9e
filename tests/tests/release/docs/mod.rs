//! The manual and the READMEs: their links lead somewhere, and their commands work.

mod commands;
mod examples;
mod links;

use std::fs;
use std::path::{Path, PathBuf};

use pi_tests::{files_under, repository};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// What the tests look at in a Markdown file.
#[derive(Default)]
struct Page {
    /// Relative to the checkout.
    path: PathBuf,
    headings: Vec<String>,
    links: Vec<String>,
    /// The code in running text and tables.
    spans: Vec<String>,
    /// The commands of each `sh` block.
    examples: Vec<Vec<String>>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let text = fs::read_to_string(repository().join(path)).expect("a page");
        let mut page = Self { path: path.into(), ..Self::default() };
        // The text since the last heading or block began.
        let mut content = String::new();
        let mut in_example = false;
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => content.clear(),
                Event::End(TagEnd::Heading(_)) => page.headings.push(content.clone()),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                    in_example = matches!(&*language, "sh" | "bash");
                    content.clear();
                }
                Event::End(TagEnd::CodeBlock) if std::mem::take(&mut in_example) => {
                    page.examples.push(content.replace("\\\n", "").lines().map(String::from).collect());
                }
                Event::Code(code) => {
                    content += &code;
                    page.spans.push(code.into_string());
                }
                Event::Text(text) => content += &text,
                _ => {}
            }
        }
        page
    }
}

/// The README, the changelog, `docs/`, and the README of each package and template.
fn pages() -> Vec<Page> {
    let root = repository();
    let mut paths = vec![root.join("README.md"), root.join("CHANGELOG.md")];
    paths.extend(files_under(&root.join("docs")));
    for parent in ["packages", "extensions", "sdk/templates"] {
        let folders = fs::read_dir(root.join(parent)).expect("a folder").flatten();
        paths.extend(folders.map(|folder| folder.path().join("README.md")));
    }
    paths.retain(|path| path.extension() == Some("md".as_ref()) && path.exists());
    paths.iter().map(|path| Page::read(path.strip_prefix(&root).expect("a path in the checkout"))).collect()
}

/// The words of each simple command in a line of shell.
fn commands_in(line: &str) -> Vec<Vec<String>> {
    let words = shlex::split(line).unwrap_or_default();
    let commands = words.split(|word| matches!(word.as_str(), "|" | "&&" | "||" | "&" | ">" | "<"));
    let without_variables =
        |words: &[String]| words.iter().skip_while(|it| it.contains('=')).cloned().collect();
    commands.map(without_variables).filter(|words: &Vec<_>| !words.is_empty()).collect()
}

#[track_caller]
fn assert_none(problems: impl IntoIterator<Item = String>) {
    let problems = Vec::from_iter(problems);
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}
