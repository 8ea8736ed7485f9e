//! Forks, copies of a branch, imports and exports.

use std::{fs, path::Path};

use pi_protocol::EntryBody;
use pi_session::{Error, Session, export};
use tempfile::TempDir;

use crate::kit::*;

#[test]
fn a_fork_has_a_new_header_and_the_same_bytes_after_it() {
    let odd = r#"{"type":"custom","customType":"x","extra":1.50,"id":"b","parentId":"a"}"#;
    let (folder, path) = file(&[&line("a", None), odd]);
    let mut fork =
        Session::fork(&path, Path::new("/q"), Some(&folder.path().join("q")), Some("mine".into())).unwrap();
    let copy = fs::read_to_string(fork.path().unwrap()).unwrap();
    assert_eq!(copy.split_once('\n').unwrap().1, format!("{}\n{odd}\n", line("a", None)));
    let header = fork.header();
    assert_eq!((&*header.id, &*header.cwd, header.parent_session.as_deref()), ("mine", "/q", path.to_str()));

    fork.append(user("c"));
    assert_eq!(context(&open(fork.path().unwrap())), ["a", "c"]);
    assert_eq!(parsed(&path).len(), 3);
}

#[test]
fn a_copy_of_a_branch_has_its_entries_and_labels_and_no_others() {
    let folder = TempDir::new().unwrap();
    let mut session = saved_in(folder.path());
    let first = session.append(user("a"));
    let label = session.set_label(&first.id, Some("start".into())).unwrap();
    session.append(user("kept"));
    let leaf = session.append(compaction("summary", &label.id));
    session.set_leaf(Some(&first.id)).unwrap();
    let other = session.append(user("other"));
    session.set_label(&other.id, Some("elsewhere".into())).unwrap();

    let saved = session.copy_branch(&leaf.id, Some(folder.path())).unwrap();
    assert_eq!(saved.header().parent_session.as_deref(), session.path().unwrap().to_str());
    for copy in [open(saved.path().unwrap()), session.copy_branch(&leaf.id, None).unwrap()] {
        assert_eq!(context(&copy), ["summary", "kept"]);
        assert_eq!(Vec::from_iter(copy.labels().into_values().map(|label| label.text)), ["start"]);
        assert_eq!((copy.entries().len(), warnings(&copy).len()), (4, 0));
    }
}

#[test]
fn a_copy_with_no_conversation_has_no_file_yet() {
    let folder = TempDir::new().unwrap();
    let mut session = in_memory([]);
    let choice = session.append(EntryBody::ModelChange { provider: "p".into(), model_id: "m".into() });
    let copy = session.copy_branch(&choice.id, Some(folder.path())).unwrap();
    assert_eq!(copy.entries(), [choice]);
    assert!(!copy.path().unwrap().exists());
}

#[test]
fn an_import_never_replaces_a_session() {
    let (folder, path) = file(&[&line("a", None)]);
    let store = folder.path().join("store");
    let imported = [(); 2].map(|()| pi_session::import(&path, &store).unwrap());
    assert_eq!(imported, ["s.jsonl", "s-1.jsonl"].map(|name| store.join(name)));
    assert_eq!(pi_session::import(&imported[0], &store).unwrap(), imported[0]);
    assert_eq!(parsed(&imported[1]), parsed(&path));
}

#[test]
fn a_jsonl_export_is_the_current_branch_with_its_gaps_closed() {
    let (folder, path) =
        file(&[&line("a", None), &line("x", Some("a")), &line("b", Some("a"))[..70], &line("c", Some("b"))]);
    let exported = folder.path().join("out/branch.jsonl");
    export::write(&Session::view(&path).unwrap(), &exported).unwrap();
    let copy = open(&exported);
    assert_eq!(ids(&copy.entries()), ["a", "c"]);
    assert_eq!(parsed(&exported)[2]["parentId"], "a");
}

#[test]
fn an_export_never_replaces_the_session() {
    let (_folder, path) = file(&[&line("a", None), &line("b", None)]);
    for session in [Session::view(&path).unwrap(), open(&path)] {
        assert!(matches!(export::write(&session, &path), Err(Error::WouldReplace(_))));
        assert_eq!(export::default_name(&session), "pi-session-s.html");
    }
    assert_eq!(parsed(&path).len(), 3);
}
