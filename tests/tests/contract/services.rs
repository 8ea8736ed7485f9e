//! Services that need no permission.

use pi_tests::{Value, assert_contains, assert_lacks, component, json};

use crate::probe::{Probe, chatty, with_probe};

#[test]
fn an_extension_knows_where_it_runs() {
    let world = chatty();
    let mut probe = Probe(with_probe(&world, &[]).arg("--offline").env("TZ", "JST-9").rpc());
    let info = probe.ok(json!(["env.info"]));
    assert_eq!(
        [&info["cwd"], &info["home"], &info["agent"]],
        [&json!(world.project()), &json!(world.home()), &json!(world.agent())]
    );
    assert_eq!((&info["offline"], &info["pid"]), (&json!(true), &json!(probe.process().id())));
    assert_contains!(info["mode"].to_string(), "Rpc");
    assert_eq!(probe.ok(json!(["utc-offset", 0])), 9 * 3600);
}

#[test]
fn its_own_folders_need_no_grant_and_its_data_lasts() {
    let world = chatty();
    let mut probe = Probe::start(&world, &[]);
    let info = probe.ok(json!(["env.info"]));
    let file = |folder: &str| format!("{}/deep/note.txt", info[folder].as_str().unwrap());
    probe.ok(json!(["in-turn", ["fs.write", file("temp"), "brief"], ["fs.write", file("data"), "lasting"]]));
    probe.0.close().success();
    assert_eq!(Probe::start(&world, &[]).ok(json!(["fs.read", file("data")])), "lasting");
}

#[test]
fn settings_are_read_without_secrets_and_written_only_under_its_own_key() {
    let world = chatty();
    world.settings(json!({"custom": {"a": 1}, "httpProxy": "http://user:secret@proxy.invalid"}));
    let mut probe = Probe::start(&world, &[]);
    assert_eq!(probe.ok(json!(["env.setting", "custom"])), json!({"a": 1}));
    assert_lacks!(probe.ok(json!(["env.setting", "httpProxy"])).to_string(), "secret");

    probe.ok(json!(["env.set-setting", "probeSaved", [1]]));
    assert!(probe.outcome(json!(["env.set-setting", "shellPath", "/bin/false"])).get("error").is_some());
    let saved = world.read_json("~/.pi/agent/settings.json");
    assert_eq!((&saved["probeSaved"], &saved["shellPath"]), (&json!([1]), &Value::Null));
    assert_eq!(probe.ok(json!(["env.setting", "probeSaved"])), json!([1]));
}

#[test]
fn tools_commands_and_skills_are_listed() {
    let world = chatty();
    let skill =
        world.write("~/.pi/agent/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nTidy.");
    let mut probe = Probe::start(&world, &[]);
    assert_contains!(probe.ok(json!(["registry.tools"])).to_string(), r#""name":"bash""#);
    assert_contains!(probe.ok(json!(["registry.commands"])).to_string(), r#""name":"skill:tidy""#);
    assert_eq!(
        probe.ok(json!(["registry.skills"])),
        json!([{"name": "tidy", "description": "Tidies", "filePath": skill}])
    );
}

#[test]
fn work_is_listed_under_its_extension() {
    let world = chatty();
    let mut probe = Probe::start(&world, &[]);
    probe.ok(json!([
        "in-turn",
        ["work.put", "a", true],
        ["work.put", "b", true],
        ["work.put", "a", false],
        ["work.remove", "b"]
    ]));
    assert_eq!(probe.ok(json!(["work.items"])), json!([["probe", "Job a", false]]));
}

#[test]
fn a_timeout_drops_what_it_was_waiting_for() {
    let world = chatty();
    let mut probe = Probe::start(&world, &[]);
    probe.fails(json!(["timeout", 10, ["sleep", 3_600_000]]), "TimedOut");
    assert_eq!(probe.ok(json!(["timeout", 3_600_000, ["in-turn", ["sleep", 1], ["echo", 5]]])), 5);
}

#[test]
fn the_log_shows_what_was_written_used_and_refused() {
    let world = chatty();
    world.write("a.txt", "alpha");
    let mut probe = Probe::start(&world, &["read:a.txt"]);
    probe.ok(json!(["in-turn", ["env.log", "a line for the log"], ["fs.read", "a.txt"]]));
    probe.needs(json!(["env.var", "SECRET_TOKEN"]), "env:SECRET_TOKEN");
    probe.0.close().success();
    let log = world.pi(["ext", "log"]).run().success().stdout;
    for part in ["a line for the log", "a.txt", "SECRET_TOKEN"] {
        assert_contains!(log, part);
    }
}

#[test]
fn inspecting_shows_offers_and_requests_and_starts_nothing() {
    let output = chatty().pi(["ext", "inspect"]).arg(component("probe-guard")).run().success();
    for part in ["greet", "tool_call", "conversation", "To judge tool calls", "env:GUARD_NAME"] {
        assert_contains!(output.stdout, part);
    }
    assert_lacks!(output.to_string(), "has started");
}
