//! `write` and `edit`. How text is matched is tested beside the code that does it.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use serde_json::{Value, json};

use crate::kit::*;

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"path": path, "edits": [{"oldText": old, "newText": new}]})
}

#[tokio::test]
async fn write_creates_folders_and_follows_a_dead_link() {
    let project = Project::new();
    symlink("a/b/f", project.path("link")).unwrap();
    project.ok("write", json!({"path": "link", "content": "é\r\n"})).await;
    assert_eq!(project.read("a/b/f"), "é\r\n".as_bytes());
    assert!(project.path("link").is_symlink());
}

#[tokio::test]
async fn every_byte_outside_the_match_is_kept() {
    let project = Project::new();
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| [b"a stray \xE9\n", text.as_bytes()].concat(),
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
    ];
    for encode in encodings {
        project.write("f", encode("😀\nx=1\r\nb\r\nc"));
        project.ok("edit", edit("f", "x=1\nb", "x=2\n日\nb")).await;
        assert_eq!(project.read("f"), encode("😀\nx=2\r\n日\r\nb\r\nc"));
    }
}

#[tokio::test]
async fn a_file_in_a_legacy_encoding_takes_ascii_and_is_never_given_a_second_encoding() {
    let project = Project::new();
    project.write("f", b"caf\xE9\nx=1\n");
    project.ok("edit", edit("f", "x=1", "x=2")).await;
    project.refuses("edit", edit("f", "x=2", "thé"), "mix two encodings").await;
    assert_eq!(project.read("f"), b"caf\xE9\nx=2\n");
}

#[tokio::test]
async fn a_refused_edit_leaves_the_file_alone() {
    let project = Project::new();
    project.write("f", "a b");
    let edits = json!([{"oldText": "a", "newText": "x"}, {"oldText": "absent", "newText": "y"}]);
    project.refuses("edit", json!({"path": "f", "edits": edits}), "edits[1].oldText was not found").await;
    assert_eq!(project.read("f"), b"a b");

    project.write("odd", b"\xFF\xFEa\0\x00\xD8");
    project.refuses("edit", edit("odd", "a", "b"), "not valid UTF-16").await;
    File::create(project.path("huge")).unwrap().set_len((256 << 20) + 1).unwrap();
    project.refuses("edit", edit("huge", "a", "b"), "limit of 256 MiB").await;
}

#[tokio::test]
async fn links_and_mode_survive() {
    let project = Project::new();
    let target = project.write("target", "one two");
    fs::set_permissions(&target, Permissions::from_mode(0o755)).unwrap();
    symlink("target", project.path("soft")).unwrap();
    project.ok("edit", edit("soft", "one", "1")).await;
    fs::hard_link(&target, project.path("hard")).unwrap();
    for (old, new) in [("two", "something longer"), ("something longer", "2")] {
        project.ok("edit", edit("soft", old, new)).await;
        assert_eq!([project.read("target"), project.read("hard")], [format!("1 {new}").as_bytes(); 2]);
    }
    assert!(project.path("soft").is_symlink());
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o755);
}

#[tokio::test]
async fn calls_of_one_reply_all_land_in_order_whatever_the_file_is_called() {
    let project = Project::new();
    symlink("p", project.path("link")).unwrap();
    let (.., read, command) = tokio::join!(
        biased;
        project.ok("write", json!({"path": "p", "content": "a\nb\nc\n"})),
        project.ok("edit", edit("p", "a", "1")),
        project.ok("edit", edit("./p", "b", "2")),
        project.ok("edit", edit("link", "c", "3")),
        project.ok("read", json!({"path": "p"})),
        project.ok("bash", json!({"command": "cat p"})),
    );
    assert_eq!([read, command], ["1\n2\n3\n"; 2]);
}

#[tokio::test]
async fn only_a_writable_regular_file_is_changed() {
    let project = Project::new();
    fs::set_permissions(project.write("locked", "old"), Permissions::from_mode(0o444)).unwrap();
    project.make_fifo("fifo");
    for (path, reason) in [("locked", "Can't write"), ("fifo", "not a regular file"), (".", "is a directory")]
    {
        project.refuses("write", json!({"path": path, "content": "new"}), reason).await;
        project.refuses("edit", edit(path, "old", "new"), reason).await;
    }
    assert_eq!(project.read("locked"), b"old");
    assert_eq!(fs::read_dir(&project.folder).unwrap().count(), 2);
}

#[tokio::test]
async fn edits_in_the_shapes_that_models_get_wrong_are_understood() {
    let project = Project::new();
    let pair = json!({"oldText": "a", "newText": "b"});
    for arguments in [
        json!({"path": "f", "edits": pair}),
        json!({"path": "f", "edits": json!([pair]).to_string()}),
        json!({"path": "f", "oldText": "a", "newText": "b"}),
    ] {
        project.write("f", "a\n");
        let details = json!({"diff": "-1 a\n+1 b", "patch": "--- f\n+++ f\n@@ -1,1 +1,1 @@\n-a\n+b\n", "firstChangedLine": 1});
        assert_eq!(project.run("edit", arguments).await.details, Some(details));
    }
}
