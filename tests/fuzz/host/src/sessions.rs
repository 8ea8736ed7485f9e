//! Session files: the line index, older formats, the tree and the context. The input is a file.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use pi_protocol::{Content, Message};
use pi_session::Session;

/// However damaged a file is, what can be read forms a tree, and carrying on from it loses nothing.
pub fn check(input: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path();
    std::fs::write(path, input).unwrap();
    let Ok(viewed) = Session::view(path) else {
        assert_eq!(std::fs::read(path).unwrap(), input, "a file that is refused is left alone");
        return;
    };
    // The context first, since it decodes entries in another order.
    let context = viewed.context().messages();
    let mut entries = viewed.entries();
    let mut earlier = HashSet::new();
    for entry in &entries {
        assert!(entry.parent_id.iter().all(|parent| earlier.contains(parent)), "{entry:?} is an orphan");
        earlier.insert(&entry.id);
    }
    let mut parent = None;
    for entry in viewed.branch() {
        assert_eq!(entry.parent_id, parent, "the branch is one chain");
        parent = Some(entry.id.clone());
    }
    viewed.stats();
    viewed.labels();

    let mut session = Session::open(path, Path::new("/")).unwrap();
    assert_eq!(session.entries(), entries);
    assert_eq!(session.context().messages(), context);
    entries.push(session.append(Arc::new(Message::user(Content::Text("next".into())))));
    assert_eq!(session.path(), Some(path), "nobody else wrote, so there is no fork");

    let reopened = Session::view(path).unwrap();
    assert_eq!(reopened.entries(), entries);
    assert_eq!(reopened.context().messages(), session.context().messages());
}
