//! Which files a confined program gets.
//!
//! Confinement can open a tree but not close a part of it. So a grant that spans the home folder, the agent
//! folder, the cache or a protected path of the user's is opened entry by entry, leaving out those that the
//! extension itself may not use.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pi_policy::{Access, Action, Policy};

use crate::real_path;

/// The files and trees to open, each with all that is below it.
pub(super) fn opened_trees(policy: &Policy) -> Vec<(PathBuf, Access)> {
    let places = policy.places();
    let sensitive =
        [&places.home, &places.home.join(".pi/agent"), &places.agent, &places.cache].map(|it| real_path(it));
    let mut ahead: Vec<_> = policy.trees().iter().map(|tree| tree.root.clone()).collect();
    let mut opened = Vec::new();
    while let Some(path) = ahead.pop() {
        let access = if policy.allows(&Action::Write(&path)) { Access::Write } else { Access::Read };
        if sensitive.iter().any(|folder| folder.starts_with(&path)) || policy.spans_protected(&path, access) {
            ahead.extend(entries(&path));
        } else if policy.allows(&Action::Read(&path)) {
            opened.push((path, access));
        }
    }
    opened
}

/// Links are left out: opening one would open its target.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())).map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use pi_policy::{Grants, Places, Subject};

    use super::*;

    #[test]
    fn a_grant_of_the_home_folder_leaves_credentials_grants_and_code_closed() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let files = ".bashrc .ssh/id .cache/pi-wasm/code .cache/other/a .pi/agent/auth.json \
                     .pi/agent/permissions.json .pi/agent/settings.json app/main.rs";
        for file in files.split_whitespace().map(|file| home.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        std::os::unix::fs::symlink("/", home.join("door")).unwrap();
        let places =
            Places::new(&home, home.join(".pi/agent"), home.join("app"), home.join(".cache/pi-wasm"));
        let mut grants = Grants::default();
        grants.add("write:~".parse().unwrap());

        let mut opened = opened_trees(&Policy::new(Subject::tried("x", "x"), places.into(), &[], &grants));
        opened.sort();
        let expected = [
            (".bashrc", Access::Read),
            (".cache/other", Access::Write),
            (".pi/agent/settings.json", Access::Read),
            ("app", Access::Write),
        ];
        assert_eq!(opened, expected.map(|(path, access)| (home.join(path), access)));
    }
}
