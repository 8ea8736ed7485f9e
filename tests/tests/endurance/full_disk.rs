//! Each kind of write, with ever more room: it either happens whole or is refused with nothing lost.
//!
//! A limit on the size of files stands in for the disk. With `PI_TEST_FILL_DISK` set, the file system that holds
//! `TMPDIR` is really filled instead, so it must be a small one of its own, and the tests must run one at a time.

use std::fs::{self, File};
use std::io::Write;

use pi_tests::{Output, Registry, Reply, World, assert_contains, binary, files_under, json};

use crate::sign_in::SignIn;
use crate::{LOCK, SETTINGS, assert_saved, kit, loaded_kit};

/// The KiB of room that are tried, in order.
const ROOMS: [u64; 12] = [0, 1, 4, 8, 12, 16, 24, 32, 48, 64, 128, 512];
const LARGEST_DISK_TO_FILL: u64 = 64 << 20;

fn run_with_room(world: &World, kib: u64, arguments: &[&str]) -> Output {
    if std::env::var_os("PI_TEST_FILL_DISK").is_none() {
        let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$0\" \"$@\"", kib * 2);
        return world.program("sh").args(["-c", &script]).arg(binary()).args(arguments).run();
    }
    let disk = rustix::fs::statvfs(world.root()).unwrap();
    assert!(
        disk.f_blocks * disk.f_frsize <= LARGEST_DISK_TO_FILL,
        "TMPDIR is not on a small disk of its own"
    );
    let path = world.root().join("ballast");
    let mut ballast = File::create(&path).unwrap();
    while ballast.write_all(&[1; 1024]).is_ok() {}
    ballast.set_len(ballast.metadata().unwrap().len().saturating_sub(kib << 10)).unwrap();
    let output = world.pi(arguments).run();
    fs::remove_file(path).unwrap();
    output
}

/// `attempt` says whether the write was acknowledged, which it must be with the most room and not with none.
fn with_ever_more_room(attempt: impl FnMut(u64) -> bool) {
    let acknowledged = ROOMS.map(attempt);
    assert!(matches!(acknowledged, [false, .., true]), "{acknowledged:?}");
}

/// Whether it succeeded. A failure must give the system's reason.
#[track_caller]
fn succeeded(output: &Output) -> bool {
    if output.code != Some(0) {
        assert!(names_the_cause(&output.clone().failure().stderr), "{output}");
    }
    output.code == Some(0)
}

fn names_the_cause(message: &str) -> bool {
    message.contains("too large") || message.contains("No space left")
}

#[track_caller]
fn assert_no_litter(world: &World) {
    let mut litter = files_under(world.root());
    litter.retain(|path| {
        let path = path.strip_prefix(world.root()).unwrap().to_string_lossy();
        path.contains("/.tmp") || path.contains("/.staging")
    });
    assert!(litter.is_empty(), "{litter:?}");
}

#[test]
fn a_session_keeps_its_history_and_can_be_continued() {
    let world = World::answering(|request| match request.prompt().as_str() {
        "long" => Reply::text("x".repeat(20_000)),
        _ => Reply::text("ok"),
    });
    with_ever_more_room(|room| {
        let session = format!("{room}.jsonl");
        let first = world.pi(["--mode", "json", "--session", &session, "first"]).run().success();
        let run = run_with_room(&world, room, &["--mode", "json", "--session", &session, "long"]);
        assert_eq!(world.pi(["-p", "--session", &session, "next"]).run().success().stderr, "");
        assert_eq!(world.model().last().texts("user")[0], "first");
        assert_saved(&world, &session, &first);
        succeeded(&run).then(|| assert_saved(&world, &session, &run)).is_some()
    });
}

#[test]
fn settings_are_changed_whole_or_not_at_all() {
    let world = World::answering(|_| Reply::text("ok"));
    for (path, content) in kit("1.0.0") {
        world.write(format!("~/kit/{path}"), content);
    }
    with_ever_more_room(|room| {
        world.settings(json!({"packages": [], "mine": "x".repeat(10_000)}));
        let before = world.read(SETTINGS);
        let is_done = succeeded(&run_with_room(&world, room, &["install", "~/kit"]));
        assert_eq!((world.read(SETTINGS) != before, loaded_kit(&world).is_some()), (is_done, is_done));
        assert_no_litter(&world);
        is_done
    });
}

#[test]
fn a_refresh_token_is_not_spent_unless_the_next_can_be_saved() {
    let sign_in = SignIn::new();
    with_ever_more_room(|room| {
        let before = sign_in.stored();
        let run = run_with_room(&sign_in.world, room, &SignIn::RENEW);
        assert_eq!(sign_in.stored(), sign_in.tokens.requests().len(), "with {room} KiB: {run}");
        assert!(!succeeded(&run) || run.stdout == format!("access-{}\n", sign_in.stored()));
        assert_no_litter(&sign_in.world);
        sign_in.stored() > before
    });
}

#[test]
fn an_update_leaves_the_old_version_or_the_new() {
    let world = World::answering(|_| Reply::text("ok"));
    // Larger than the package's files, so that the last step is the one to fail.
    world.settings(json!({"mine": "x".repeat(20_000)}));
    let registry = Registry::start(&world);
    registry.publish(kit("1.0.0"));
    world.pi(["install", "npm:kit"]).run().success();
    let mut installed = "1.0.0".to_owned();
    with_ever_more_room(|room| {
        let version = format!("2.{room}.0");
        registry.publish(kit(&version).into_iter().chain([("data".into(), "x".repeat(6000))]));
        let is_done = succeeded(&run_with_room(&world, room, &["install", &format!("npm:kit@{version}")]));
        if is_done {
            installed = version;
        }
        assert_eq!(loaded_kit(&world).as_ref(), Some(&installed));
        assert_contains!(world.read(LOCK), format!("\"{installed}\""));
        assert_contains!(world.read("~/.pi/agent/npm/package.json"), installed);
        assert_no_litter(&world);
        is_done
    });
}

#[test]
fn a_file_has_its_old_content_unless_the_model_was_told_otherwise() {
    let world = World::answering(|request| {
        let content = "x".repeat(10_000);
        let edit = |path| json!({"path": path, "edits": [{"oldText": "old", "newText": content}]});
        match request.last_result() {
            None => Reply::call("write", json!({"path": "written", "content": content}))
                .and_call("edit", edit("edited"))
                .and_call("edit", edit("linked")),
            Some(_) => Reply::text("Done."),
        }
    });
    // A file with two names is changed in place.
    fs::hard_link(world.write("linked", ""), world.path("other")).unwrap();
    with_ever_more_room(|room| {
        let files = ["written", "edited", "linked"].map(|name| world.write(name, "old"));
        run_with_room(&world, room, &["--no-session", "-p", "Go"]).success();
        let results = world.model().last().tool_results();
        assert_eq!(results.len(), files.len());
        for (file, result) in files.iter().zip(&results) {
            let expected = if names_the_cause(result) { "old".into() } else { "x".repeat(10_000) };
            assert!(world.read(file) == expected, "{}: {result}", file.display());
        }
        assert_no_litter(&world);
        !results.iter().any(|result| names_the_cause(result))
    });
}
