//! `read` on text, and `@file`.

use std::fs::File;

use pi_tools::{ImageLimits, NAMES, attach_file};
use serde_json::json;

use crate::kit::*;

#[test]
fn the_listed_names_are_the_tools() {
    let tools = Project::new().toolbox.tools();
    assert_eq!(Vec::from_iter(tools.iter().map(|tool| tool.definition().spec.name.as_str())), NAMES);
}

#[tokio::test]
async fn offset_and_limit_choose_lines() {
    let project = Project::new();
    project.write("f", "a\nb\nc\nd\n");
    assert_eq!(project.ok("read", json!({"path": "f"})).await, "a\nb\nc\nd\n");
    assert_eq!(project.ok("read", json!({"path": "f", "offset": 3, "limit": 2})).await, "c\nd\n");
    assert_eq!(
        project.ok("read", json!({"path": "f", "offset": 2, "limit": 2})).await,
        "b\nc\n\n[Lines 2-3 of 4. Read on with offset=4.]"
    );
}

#[tokio::test]
async fn following_the_offsets_gives_the_whole_of_a_long_file() {
    let project = Project::new();
    for (line, count) in [("日".repeat(100), 1000), ("x".into(), 4500)] {
        let content: String = (0..count).map(|n| format!("{n}{line}\n")).collect();
        project.write("f", &content);
        let (mut seen, mut offset) = (String::new(), 1);
        loop {
            let page = project.ok("read", json!({"path": "f", "offset": offset})).await;
            let Some((lines, note)) = page.split_once("\n\n[") else { break seen += &page };
            assert!(
                lines.len() <= 50 * 1024
                    && lines.lines().count() <= 2000
                    && note.contains(&format!("of {count}."))
            );
            seen += &format!("{lines}\n");
            offset = note.split_once("offset=").unwrap().1.trim_end_matches(".]").parse().unwrap();
        }
        assert_eq!(seen, content);
    }
}

#[tokio::test]
async fn what_cannot_be_read_says_why() {
    let project = Project::new();
    project.write("long", "x".repeat(200_000));
    project.write("short", "a\nb");
    project.make_fifo("fifo");
    assert!(
        project
            .ok("read", json!({"path": "long"}))
            .await
            .starts_with("[Line 1 alone is longer than the 50.0KB limit.")
    );
    project.refuses("read", json!({"path": "short", "offset": 3}), "which has 2 lines").await;
    project.refuses("read", json!({"path": "."}), "is a directory").await;
    project.refuses("read", json!({"path": "fifo"}), "not a regular file").await;
    project.refuses("read", json!({"path": "missing"}), "No such file").await;
}

#[tokio::test]
async fn the_start_of_a_huge_file_is_read_without_the_rest() {
    let project = Project::new();
    let path = project.write("huge", "line\n".repeat(5000));
    // A hole so large that reading through it would pass the deadline.
    File::options().write(true).open(path).unwrap().set_len(1 << 40).unwrap();
    let page = project.ok("read", json!({"path": "huge", "limit": 10})).await;
    assert_eq!(page, "line\n".repeat(10) + "\n[Lines 1-10 of a 1048576.0MB file. Read on with offset=11.]");
}

#[tokio::test]
async fn binary_gets_a_note_and_marked_text_is_decoded() {
    let project = Project::new();
    project.write("binary", Vec::from_iter((0..=255).cycle().take(25_600)));
    assert!(
        project
            .ok("read", json!({"path": "binary"}))
            .await
            .starts_with("binary is a binary file of 25600 bytes.")
    );

    let text = "BM né日😀\nb\n";
    for bytes in [
        utf16(text, u16::to_le_bytes),
        utf16(text, u16::to_be_bytes),
        format!("\u{feff}{text}").into(),
        text.into(),
    ] {
        project.write("f", bytes);
        assert_eq!(project.ok("read", json!({"path": "f"})).await, text);
        assert_eq!(project.ok("read", json!({"path": "f", "offset": 2})).await, "b\n");
    }
}

#[tokio::test]
async fn a_file_is_found_under_a_name_that_looks_the_same() {
    let project = Project::new();
    let url = format!("file://{}/a%20b", project.folder.path().display());
    for (stored, typed) in [
        ("cafe\u{301}", "café"),
        ("thé", "the\u{301}"),
        ("it’s 9\u{202f}AM.txt", "it's 9 AM.txt"),
        ("a b", &url),
    ] {
        project.write(stored, stored);
        assert_eq!(project.ok("read", json!({"path": typed})).await, stored);
    }
}

#[test]
fn an_attached_file_is_decoded_and_named() {
    let project = Project::new();
    let attach = |name| attach_file(name, project.folder.path(), &ImageLimits::default());
    let path = project.write("f", utf16("é", u16::to_le_bytes));
    assert_eq!(attach("f").unwrap().text, format!("<file name=\"{}\">\né\n</file>\n", path.display()));

    project.write("empty", "");
    project.write("binary", [1, 0, 2]);
    assert_eq!(attach("empty").unwrap().text, "");
    for name in ["binary", "missing"] {
        assert!(attach(name).unwrap_err().to_string().contains(project.path(name).to_str().unwrap()));
    }
}

#[tokio::test]
async fn source_with_a_stray_zero_is_still_text() {
    let project = Project::new();
    let source = "const separator = '\0';\nexport default separator;\n";
    project.write("a.js", source);
    assert_eq!(project.ok("read", json!({"path": "a.js"})).await, source);
}
