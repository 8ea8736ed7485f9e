use std::path::{Path, PathBuf};

use pi_policy::{Access, Action, Cause, Places};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{places, policy, policy_in};

#[test]
fn protected_paths_open_only_to_a_grant_that_names_them() {
    for (granted, path, read, write) in [
        ("write:.", "/src/app/a.rs", true, true),
        ("read:.", "/src/app/a.rs", true, false),
        ("write:.", "/src/app2/a.rs", false, false),
        ("write:.", "/src/app/../other", false, false),
        ("write:.", "/src/app/.git/hooks/pre-commit", true, false),
        ("write:.", "/src/app/vendor/.GIT/config", true, false),
        ("write:.", "/src/app/.pi/settings.json", true, false),
        ("write:.", "/src/app/.npmrc", false, false),
        ("write:.pi/defender.yaml", "/src/app/.pi/defender.yaml", true, true),
        ("write:/", "/home/ada/.ssh/id_ed25519", false, false),
        ("write:/", "/home/ada/.bashrc", true, false),
        ("write:/", "/proc/self/environ", false, false),
        ("write:~", "/home/ada/.pi/agent/settings.json", true, false),
        ("write:$AGENT", "/home/ada/.pi/agent/notes.json", true, true),
        ("write:$AGENT", "/home/ada/.pi/agent/settings.json", true, false),
        ("write:$AGENT", "/home/ada/.pi/agent/auth.json", false, false),
        ("write:$AGENT", "/home/ada/.pi/agent/npm/node_modules/other/index.js", true, false),
        ("read:~", "/home/ada/.pi/agent/sessions/a/b.jsonl", false, false),
        ("write:$AGENT", "/home/ada/.pi/agent/extension-data/other/token", false, false),
        ("read:$AGENT/auth.json", "/home/ada/.pi/agent/auth.json", true, false),
        ("read:~/.ssh", "/home/ada/.ssh/config", true, false),
        ("write:$AGENT/permissions.json", "/home/ada/.pi/agent/permissions.json", false, false),
        ("write:~/.cache/pi-wasm/bundled/a", "/home/ada/.cache/pi-wasm/bundled/a/b.md", true, false),
        ("write:~/.cache/pi-wasm", "/home/ada/.cache/pi-wasm/a.cwasm", false, false),
    ] {
        let (policy, path) = (policy(&[granted]), Path::new(path));
        let actual = (policy.allows(&Action::Read(path)), policy.allows(&Action::Write(path)));
        assert_eq!(actual, (read, write), "{granted}: {}", path.display());
    }
}

#[test]
fn a_folder_that_holds_a_protected_path_cannot_be_moved() {
    let refusal = policy(&["write:~"]).check(&Action::Move("/home/ada/.cache".as_ref())).unwrap_err();
    assert_eq!((refusal.cause, refusal.permission), (Cause::Forbidden, None));
    assert!(policy(&["write:~"]).allows(&Action::Move("/home/ada/notes".as_ref())));
}

#[test]
fn working_inside_a_protected_folder_does_not_open_it() {
    let places = Places::new("/home/ada", "/home/ada/.pi/agent", "/home/ada/.ssh", "/cache");
    assert!(!policy_in(places, &["read:."]).allows(&Action::Read("/home/ada/.ssh/id_rsa".as_ref())));
}

#[test]
fn the_users_links_are_followed_and_a_projects_are_not() {
    fn follow(path: &Path) -> PathBuf {
        match path.to_str() {
            Some("/home/ada/.pi/agent/auth.json") => "/dotfiles/keys.json".into(),
            Some("/home/ada/tool.yaml") => "/dotfiles/tool.yaml".into(),
            Some("/src/app/tool.yaml") => "/home/ada/diary".into(),
            _ => path.into(),
        }
    }
    let reads = |granted, path: &str| {
        policy_in(places().following_links(follow), &[granted]).allows(&Action::Read(path.as_ref()))
    };
    assert!(reads("read:~/tool.yaml", "/dotfiles/tool.yaml"));
    assert!(!reads("read:tool.yaml", "/home/ada/diary"));
    assert!(!reads("read:/dotfiles", "/dotfiles/keys.json"));
}

#[test]
fn an_extension_owns_its_data_and_can_make_the_way_to_a_grant() {
    let data = Path::new("/home/ada/.pi/agent/extension-data/probe");
    let policy = policy(&["write:.pi/a.yaml"]).owning(data, Access::Write);
    assert!(policy.allows(&Action::Write(&data.join("state"))));
    assert!(policy.leads_to_tree("/src/app/.pi".as_ref(), Access::Write));
    assert!(!policy.leads_to_tree("/src/app/.git".as_ref(), Access::Write));
}

fn any_path() -> impl Strategy<Value = String> {
    let starts = vec!["", "/home/ada", "/home/ada/.pi/agent", "/home/ada/.cache", "/src/app"];
    let names = vec!["a", "ab", ".", "..", ".git", ".ssh", ".pi", "auth.json", "permissions.json", "pi-wasm"];
    (prop::sample::select(starts), prop::collection::vec(prop::sample::select(names), 0..4))
        .prop_map(|(start, names)| format!("{start}/{}", names.join("/")))
}

/// The names of a path, worked out apart from the code under test.
fn names(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    names
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_grant_opens_nothing_outside_it_and_nothing_protected_that_it_does_not_name(
        root in any_path(), elsewhere in any_path(), below in any::<bool>(),
    ) {
        let path = if below { format!("{root}{elsewhere}") } else { elsewhere };
        let policy = policy(&[&format!("write:{root}")]);
        let read = policy.allows(&Action::Read(path.as_ref()));
        let write = policy.allows(&Action::Write(path.as_ref()));
        let (root, path) = (names(&root), names(&path));
        let unnamed = path.strip_prefix(&root[..]);
        prop_assert!(read || !write);
        prop_assert!(!read || unnamed.is_some_and(|unnamed| !unnamed.contains(&".ssh")));
        prop_assert!(!write || unnamed.is_some_and(|rest| !rest.contains(&".git") && !rest.contains(&".pi")));
        for sealed in ["/home/ada/.pi/agent/permissions.json", "/home/ada/.cache/pi-wasm"] {
            prop_assert!(!read || !path.starts_with(&names(sealed)));
        }
        if !path.starts_with(&["home"]) && unnamed.is_some_and(|rest| rest.iter().all(|name| !name.starts_with('.'))) {
            prop_assert!(write);
        }
    }

    #[test]
    fn the_flag_that_a_refusal_names_allows_the_action(root in any_path(), path in any_path()) {
        let action = Action::Write(path.as_ref());
        if let Some(named) = policy(&[&format!("write:{root}")]).check(&action).err().and_then(|it| it.permission) {
            prop_assert!(policy(&[&named.to_string()]).allows(&action));
        }
    }
}
