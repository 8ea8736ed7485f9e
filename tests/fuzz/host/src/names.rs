//! Permissions, package sources and key names. The input is two names, divided by `§`.

use std::path::{Component, Path};

use pi_config::Folders;
use pi_install::Source;
use pi_policy::{Action, Grants, Permission, Places, Policy, Request, Subject};
use pi_protocol::bundle::Bundle;

use crate::input::Key;

/// Gives the input to each parser.
pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let [name, other] = crate::fields(&text);
    permission(name, other);
    source(name);
    if let Some(key) = Key::parse(name) {
        assert_eq!(Key::parse(&key.to_string()), Some(key));
    }
}

/// What is stored or shown means what was granted, and a grant of a path opens nothing outside it.
fn permission(name: &str, path: &str) {
    let Ok(permission) = name.parse::<Permission>() else { return };
    assert_eq!(permission.to_string().parse().as_ref(), Ok(&permission));
    assert!(permission.covers(&permission));

    let places = Places::new("/h", "/h/.pi/agent", "/p", "/h/.cache/pi-wasm");
    let (Permission::Read(pattern) | Permission::Write(pattern)) = &permission else { return };
    let root = pattern.locate(&places);
    assert!(!pattern.is_in_project() || root.starts_with("/p"));
    let requests = [Request::required(permission.clone(), "")];
    let mut grants = Grants::default();
    grants.accept(&requests);
    let policy = Policy::new(Subject::tried("x", "./x.wasm"), places.into(), &requests, &grants);

    let path = Path::new("/").join(path);
    let (reads, writes) = (policy.allows(&Action::Read(&path)), policy.allows(&Action::Write(&path)));
    let path = pi_files::normalize(&path);
    if !path.starts_with(Path::new("/h/.pi/agent").join(pi_policy::DATA_FOLDER)) {
        assert!(!reads || path.starts_with(&root) && !path.starts_with("/h/.pi/agent/permissions.json"));
        assert!(!writes || reads && matches!(permission, Permission::Write(_)));
    }
}

/// A source can't name a place outside the store, or pass git an option.
fn source(name: &str) {
    let folders = Folders { home: "/h".into(), agent: "/a".into(), cache: "/c".into(), cwd: "/p".into() };
    let parse = |text: &str| Source::parse(text, &folders.cwd, &folders, &Bundle::default());
    let stays_inside = |place: &str| {
        let parts = Path::new(place).components().filter(|part| matches!(part, Component::Normal(_)));
        assert_eq!(parts.count(), place.split('/').count(), "{place:?}");
        assert!(!place.contains(char::is_control));
    };
    match parse(name) {
        Ok(Source::Npm(npm)) => {
            stays_inside(&npm.name);
            let again = parse(&format!("npm:{}@{}", npm.name, npm.wanted));
            assert!(matches!(again, Ok(Source::Npm(again)) if again == npm));
        }
        Ok(Source::Git(git)) => {
            assert!(!git.host.contains('/'));
            stays_inside(&format!("{}/{}", git.host, git.path));
            assert!([&git.url, &git.host].into_iter().chain(&git.reference).all(|it| !it.starts_with('-')));
        }
        Ok(Source::Local(path)) => assert!(path.is_absolute()),
        Ok(Source::Builtin(_)) | Err(_) => {}
    }
}
