//! Links between pages.

use std::fs;

use pi_tests::repository;

use super::{Page, assert_none, pages};

/// The fragment that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    heading
        .to_lowercase()
        .replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "")
        .replace(' ', "-")
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
    let has_heading = || Page::read(&target).headings.iter().any(|heading| anchor(heading) == fragment);
    repository().join(&target).exists() && (fragment.is_empty() || has_heading())
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut problems = Vec::new();
    for page in pages() {
        let broken = page.links.iter().filter(|link| !link.contains("://") && !leads_somewhere(&page, link));
        problems.extend(broken.map(|link| format!("{}: {link} leads nowhere", page.path.display())));
    }
    assert_none(problems);
}

#[test]
fn the_readme_lists_every_page() {
    let links = Page::read("README.md".as_ref()).links;
    let files = fs::read_dir(repository().join("docs")).unwrap().flatten();
    let names = files.map(|file| format!("docs/{}", file.file_name().display()));
    let unlisted = names.filter(|name| name.ends_with(".md") && !links.contains(name));
    assert_none(unlisted.map(|name| format!("README.md has no link to {name}")));
}
