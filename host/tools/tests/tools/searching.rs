//! `grep`, `find` and `ls`.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::kit::*;

fn repository() -> Project {
    let project = Project::new();
    for name in ["src/a.rs", "lib/src/B.rs", ".hidden", "ignored/c.rs", ".git/config"] {
        project.write(name, "needle\n");
    }
    project.write(".gitignore", "ignored\n");
    project.write("binary", "needle\0");
    project.make_fifo("fifo");
    symlink(".", project.path("loop")).unwrap();
    project
}

#[tokio::test]
async fn grep_skips_what_is_ignored_binary_or_not_a_file() {
    let project = repository();
    assert_eq!(
        project.ok("grep", json!({"pattern": "ne+dle"})).await,
        ".hidden:1: needle\nlib/src/B.rs:1: needle\nsrc/a.rs:1: needle"
    );
    for glob in ["src/*.rs", "./src/*.rs", "a.*"] {
        assert_eq!(
            project.ok("grep", json!({"pattern": "needle", "glob": glob})).await,
            "src/a.rs:1: needle"
        );
    }
    assert_eq!(
        project.ok("grep", json!({"pattern": "needle", "path": "ignored/c.rs"})).await,
        "c.rs:1: needle"
    );
    assert_eq!(project.ok("grep", json!({"pattern": "needle", "path": "loop/src"})).await, "a.rs:1: needle");
    project.refuses("grep", json!({"pattern": "a", "path": "fifo"}), "not a regular file").await;
    project.refuses("grep", json!({"pattern": "a", "path": "missing"}), "No such file").await;
}

#[tokio::test]
async fn grep_options_change_what_matches() {
    let project = Project::new();
    project.write("f", utf16("f(X)\r\n", u16::to_le_bytes));
    assert_eq!(
        project.ok("grep", json!({"pattern": "f(x", "literal": true, "ignoreCase": true})).await,
        "f:1: f(X)"
    );
    assert_eq!(project.ok("grep", json!({"pattern": r"^f.*\)$"})).await, "f:1: f(X)");
    assert_eq!(project.ok("grep", json!({"pattern": "x"})).await, "No matches.");
    project.refuses("grep", json!({"pattern": "f(x"}), "set literal").await;
}

#[tokio::test]
async fn grep_says_when_a_limit_left_something_out() {
    let project = Project::new();
    project.write("f", "a\nhit\nb\nc\nd\nhit\n");
    let exact = project.run("grep", json!({"pattern": "hit", "limit": 2})).await;
    assert_eq!((text(&exact).as_str(), exact.details), ("f:2: hit\nf:6: hit", None));

    let cut = project.run("grep", json!({"pattern": "hit", "limit": 1, "context": 1})).await;
    assert!(text(&cut).starts_with("f-1- a\nf:2: hit\nf-3- b\n\n[Stopped at the limit of 1."), "{cut:?}");
    assert_eq!(cut.details, Some(json!({"matchLimitReached": 1})));

    project.write("f", ("日".repeat(900) + "\n").repeat(99));
    let long = project.run("grep", json!({"pattern": "日"})).await;
    assert!(text(&long).starts_with(&format!("f:1: {}…\n", "日".repeat(500))) && text(&long).len() < 52_000);
    let details = long.details.unwrap();
    assert_eq!(
        (&details["linesTruncated"], &details["truncation"]["truncatedBy"]),
        (&json!(true), &json!("bytes"))
    );
}

#[tokio::test]
async fn find_matches_names_at_any_depth_and_paths_from_the_root() {
    let project = repository();
    let absolute = format!("{}/src/*", project.folder.path().display());
    for (pattern, expected) in [
        ("*.rs", "lib/src/B.rs\nsrc/a.rs"),
        ("./src/*.rs", "src/a.rs"),
        (&absolute, "src/a.rs"),
        ("**/src/b.rs", "lib/src/B.rs"),
        ("A.rs", "No files match."),
        ("src", "lib/src/\nsrc/"),
        (".*", ".gitignore\n.hidden"),
    ] {
        assert_eq!(project.ok("find", json!({"pattern": pattern})).await, expected, "{pattern}");
    }
    assert_eq!(
        project.run("find", json!({"pattern": "*.rs", "limit": 1})).await.details,
        Some(json!({"resultLimitReached": 1}))
    );
    project.refuses("find", json!({"pattern": "["}), "not a valid glob").await;
}

#[tokio::test]
async fn ignore_files_count_outside_a_repository_too() {
    let project = Project::new();
    for (name, content) in [(".gitignore", "*.log"), ("a.log", ""), ("a.txt", "")] {
        project.write(name, content);
    }
    assert_eq!(project.ok("find", json!({"pattern": "a.*"})).await, "a.txt");
}

#[tokio::test]
async fn ls_sorts_without_case_and_marks_folders() {
    let project = Project::new();
    assert_eq!(project.ok("ls", json!({})).await, "The folder is empty.");
    for name in ["B", "a/f", ".c"] {
        project.write(name, "");
    }
    symlink("nowhere", project.path("dead")).unwrap();
    assert_eq!(project.ok("ls", json!({})).await, ".c\na/\nB\ndead");
    assert_eq!(project.run("ls", json!({"limit": 3})).await.details, Some(json!({"entryLimitReached": 3})));
    project.refuses("ls", json!({"path": "B"}), "Not a directory").await;
}
