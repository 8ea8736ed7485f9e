//! Finding and listing saved sessions.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use pi_session::{Error, NewSession, Session, Store};
use tempfile::TempDir;

use crate::kit::*;

fn store() -> (TempDir, Store) {
    let agent_dir = TempDir::new().unwrap();
    let store = Store::new(agent_dir.path(), None);
    (agent_dir, store)
}

/// Saves a session whose one prompt is its id, as if at `second`.
fn save(store: &Store, cwd: &str, id: &str, second: u64) -> PathBuf {
    let cwd = Path::new(cwd);
    let mut session =
        Session::create(cwd, Some(&store.folder(cwd)), NewSession { id: Some(id.into()), parent: None })
            .unwrap();
    session.append(user(id));
    let path = session.path().unwrap();
    File::open(path).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(second)).unwrap();
    path.into()
}

#[test]
fn only_a_session_whose_header_names_the_folder_continues() {
    let (agent_dir, store) = store();
    assert_eq!(store.folder(Path::new("/a/b:c")), agent_dir.path().join("sessions/--a-b-c--"));
    save(&store, "/a-b", "other", 3);
    assert_eq!(store.most_recent(Path::new("/a/b")), None);

    let newest = save(&store, "/a/b", "new", 2);
    save(&store, "/a/b", "old", 1);
    fs::write(newest.with_file_name("broken.jsonl"), "{").unwrap();
    assert_eq!(store.most_recent(Path::new("/a/b")), Some(newest));
}

#[test]
fn very_long_working_folders_work_and_stay_apart() {
    let (_agent_dir, store) = store();
    let folders = ["a", "b"].map(|last| format!("{}/{last}", "/日本語".repeat(75)));
    let saved = folders.each_ref().map(|cwd| save(&store, cwd, "id", 1));
    assert_ne!(saved[0].parent(), saved[1].parent());
    assert_eq!(folders.map(|cwd| store.most_recent(Path::new(&cwd)).unwrap()), saved);
}

#[test]
fn an_id_is_found_here_first_and_a_shared_prefix_is_refused() {
    let (_agent_dir, store) = store();
    let [short, long, far] =
        [("/p", "ab"), ("/p", "abc"), ("/q", "abcd")].map(|(cwd, id)| save(&store, cwd, id, 1));
    let here = Path::new("/p");
    let find = |prefix| store.find(here, prefix).unwrap().map(|found| (found.path, found.is_local));
    assert_eq!(
        [find("ab"), find("abc"), find("abcd"), find("z")],
        [Some((short, true)), Some((long, true)), Some((far, false)), None]
    );
    assert!(matches!(store.find(here, "a"), Err(Error::Ambiguous { ids, .. }) if ids.len() == 2));
    assert_eq!(store.find_exact(here, "a").or(store.find_exact(here, "abcd")), None);
}

#[test]
fn listings_are_newest_first_and_a_custom_folder_is_shared() {
    let (agent_dir, usual) = store();
    for store in [usual, Store::new(agent_dir.path(), Some(agent_dir.path().join("custom")))] {
        let [old, ..] = [("/p", "old", 1), ("/q", "far", 2), ("/p", "new", 3)]
            .map(|(cwd, id, time)| save(&store, cwd, id, time));
        let rows = |list: Vec<pi_protocol::SessionSummary>| {
            Vec::from_iter(list.into_iter().map(|row| (row.first_message, row.modified)))
        };
        assert_eq!(rows(store.list(Path::new("/p"))), [("new".into(), 3000), ("old".into(), 1000)]);
        assert_eq!(store.list_all()[1].cwd, "/q");
        pi_session::delete(&old).unwrap();
        assert_eq!(store.list_all().len(), 2);
    }
}

#[test]
fn a_name_is_listed_wherever_it_was_given() {
    let (_agent_dir, store) = store();
    let mut session = open(&save(&store, "/p", "id", 1));
    for name in ["in the middle", "later", ""] {
        session.set_name(name);
        for _ in 0..3 {
            assert_eq!(store.list_all()[0].name.as_deref().unwrap_or_default(), name);
            session.append(reply(&r#""type":"session_info" "#.repeat(2000)));
        }
    }
}

#[test]
fn what_is_not_a_session_is_neither_renamed_nor_deleted() {
    let (_folder, path) = raw_file("notes");
    assert!(pi_session::delete(&path).is_err() && pi_session::rename(&path, "name").is_err());
    assert_eq!(fs::read_to_string(path).unwrap(), "notes");
}
