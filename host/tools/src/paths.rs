//! Paths as models and users write them.

use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;
use url::Url;

/// The file that `write` uses when given `typed`, which may be relative, start with `~`, or be a `file:` URL.
pub fn resolve(typed: &str, cwd: &Path) -> PathBuf {
    let from_url =
        typed.starts_with("file://").then(|| Url::parse(typed).ok()?.to_file_path().ok()).flatten();
    let home = std::env::home_dir().unwrap_or_else(|| cwd.join("~"));
    pi_files::resolve(from_url.as_deref().unwrap_or(Path::new(typed)), cwd, &home)
}

/// The file that a tool other than `write` uses when given `typed`. Links are not followed.
///
/// If nothing has exactly that name, this tries spellings that look the same: accents composed or not, a
/// curly apostrophe, and the odd spaces in the names of macOS screenshots.
pub fn resolve_existing(typed: &str, cwd: &Path) -> PathBuf {
    let exists = |path: &PathBuf| path.symlink_metadata().is_ok();
    let exact = resolve(typed, cwd);
    if exists(&exact) {
        return exact;
    }
    look_alikes(typed).map(|spelling| resolve(&spelling, cwd)).find(exists).unwrap_or(exact)
}

fn look_alikes(typed: &str) -> impl Iterator<Item = String> {
    let plain = typed.replace(|c: char| c.is_whitespace() && !c.is_ascii(), " ");
    let screenshot = ["AM.", "PM.", "am.", "pm."]
        .iter()
        .fold(plain.clone(), |name, time| name.replace(&format!(" {time}"), &format!("\u{202f}{time}")));
    [typed.into(), plain, screenshot]
        .into_iter()
        .flat_map(|name| [name.replace('\'', "’"), name])
        .flat_map(|name| [name.nfd().collect(), name.nfc().collect(), name])
}
