//! Paths as people type them.

use std::path::{Component, Path, PathBuf};

/// Makes a typed path absolute: `~` is `home`, and a relative path starts at `base`.
pub fn resolve(typed: impl AsRef<Path>, base: &Path, home: &Path) -> PathBuf {
    let typed = typed.as_ref();
    normalize(&typed.strip_prefix("~").map_or_else(|_| base.join(typed), |rest| home.join(rest)))
}

/// Removes `.` and `..` from an absolute path without looking at the disk, so links are not followed.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            Component::CurDir => {}
            other => normal.push(other),
        }
    }
    normal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_paths_become_absolute() {
        for (typed, expected) in
            [("~", "/h"), ("~/a/", "/h/a"), ("~a", "/w/~a"), ("./a/../b", "/w/b"), ("/../a", "/a")]
        {
            assert_eq!(resolve(typed, Path::new("/w"), Path::new("/h")).as_os_str(), expected);
        }
    }
}
