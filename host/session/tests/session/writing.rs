//! When and how entries reach the disk.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, thread};

use pi_session::{NewSession, Session};
use tempfile::TempDir;

use crate::kit::*;

#[test]
fn the_file_appears_with_the_first_prompt_and_is_private() {
    let home = TempDir::new().unwrap();
    let mut session = saved_in(&home.path().join("sessions/p"));
    let path = session.path().unwrap().to_owned();
    session.set_name("early");
    assert!(!path.exists());

    session.append(user("q"));
    let types: Vec<_> = parsed(&path).iter().map(|line| line["type"].clone()).collect();
    assert_eq!(types, ["session", "session_info", "message"]);
    let modes: Vec<_> =
        path.ancestors().take(3).map(|path| path.metadata().unwrap().permissions().mode() & 0o777).collect();
    assert_eq!(modes, [0o600, 0o700, 0o700]);
}

#[test]
fn an_empty_or_missing_file_starts_a_session_there() {
    let (folder, empty) = raw_file("");
    for path in [empty, folder.path().join("new/s.jsonl")] {
        open(&path).append(user("q"));
        assert_eq!(context(&open(&path)), ["q"]);
    }
}

#[test]
fn an_id_that_is_not_a_plain_name_is_refused() {
    let create =
        |id: &str| Session::create(Path::new("/p"), None, NewSession { id: Some(id.into()), parent: None });
    assert_eq!(create("a.b-c_1").unwrap().header().id, "a.b-c_1");
    for id in ["", "../a", "a/b", "a-", &"a".repeat(201)] {
        assert!(create(id).is_err(), "{id}");
    }
}

#[test]
fn the_second_of_two_writers_is_told_and_carries_on_in_a_fork() {
    let (_folder, path) = file(&[&line("a", None)]);
    let (mut first, mut second) = (open(&path), open(&path));
    for turn in ["1", "2"] {
        first.append(user(&format!("first {turn}")));
        second.append(user(&format!("second {turn}")));
    }
    let fork = second.path().unwrap();
    assert_eq!(context(&open(&path)), ["a", "first 1", "first 2"]);
    assert_eq!(context(&open(fork)), ["a", "second 1", "second 2"]);
    assert_eq!(parsed(fork)[0]["parentSession"], path.to_str().unwrap());
    assert_eq!(parsed(fork)[0]["id"], second.header().id);
    assert_eq!(warnings(&first), [""; 0]);
    assert!(matches!(&warnings(&second)[..], [only] if only.contains(fork.to_str().unwrap())));
}

#[test]
fn writers_that_race_each_keep_all_their_entries() {
    let (_folder, path) = file(&[&line("a", None)]);
    let write = |mut session: Session| {
        thread::spawn(move || {
            (0..50).for_each(|n| drop(session.append(user(&n.to_string()))));
            session.path().unwrap().to_owned()
        })
    };
    for writer in [(); 4].map(|()| open(&path)).map(write) {
        let path = writer.join().unwrap();
        assert_eq!((parsed(&path).len(), context(&open(&path)).len()), (52, 51));
    }
}

#[test]
fn a_rename_from_elsewhere_causes_no_fork() {
    let (_folder, path) = file(&[&line("a", None)]);
    let mut session = open(&path);
    pi_session::rename(&path, "named").unwrap();
    session.append(user("b"));
    let reopened = open(&path);
    assert_eq!((reopened.name(), context(&reopened)), (Some("named"), vec!["a".into(), "b".into()]));
}

#[test]
fn a_session_whose_file_was_deleted_loses_nothing() {
    let (_folder, path) = file(&[&line("a", None)]);
    let mut session = open(&path);
    fs::remove_file(&path).unwrap();
    session.append(user("b"));
    assert_eq!(context(&open(session.path().unwrap())), ["a", "b"]);
}

#[test]
fn entries_that_could_not_be_written_are_reported_once_and_written_with_the_next() {
    let (_folder, obstacle) = raw_file("");
    let mut session = saved_in(&obstacle);
    session.append(user("a"));
    session.append(user("b"));
    assert_eq!(warnings(&session).len(), 1);
    assert!(session.flush().is_err());

    fs::remove_file(&obstacle).unwrap();
    session.append(user("c"));
    assert_eq!(context(&open(session.path().unwrap())), ["a", "b", "c"]);
}
