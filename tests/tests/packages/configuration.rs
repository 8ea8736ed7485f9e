//! Settings, project trust and the files of instructions.

use pi_tests::{GitRepo, World, assert_contains, assert_lacks, json};

use crate::*;

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The model that a run asks, and what the run says on stderr.
fn model_of(world: &World, flags: &[&str]) -> (String, String) {
    let stderr = world.pi(flags).args(["-p", "hi"]).run().success().stderr;
    (world.model().last().model().to_owned(), stderr)
}

#[test]
fn settings_as_people_save_them_read_like_clean_ones() {
    let world = world();
    let text = "{\r\n  // the cheap one\r\n  \"defaultProvider\": \"scripted\", \"defaultModel\": \"other\",\r\n}\r\n";
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16(text)] {
        world.write(SETTINGS, bytes);
        assert_eq!(model_of(&world, &[]), ("other".into(), String::new()));
    }
}

#[test]
fn a_whole_number_may_have_a_point() {
    let world = world();
    world.settings(json!({"defaultModel": "other", "compaction": {"reserveTokens": 8000.0}}));
    assert_eq!(model_of(&world, &[]), ("other".into(), String::new()));
}

#[test]
fn settings_in_a_legacy_encoding_are_read_but_not_rewritten() {
    let world = world();
    let saved = [b"// caf\xe9\n", world.read(SETTINGS).as_bytes()].concat();
    let file = world.write(SETTINGS, &saved);
    assert_eq!(sent(&world, "hi", &[]), "hi");
    assert_contains!(world.pi(["install", "builtin:hello"]).run().failure().stderr, "not saved as UTF-8");
    assert_eq!(std::fs::read(file).unwrap(), saved);
}

#[test]
fn a_lock_left_by_a_killed_process_does_not_stop_a_start() {
    let world = world();
    world.settings(json!({"defaultModel": "other"}));
    let lock = world.path("~/.pi/agent/settings.json.lock");
    std::fs::create_dir(&lock).unwrap();
    assert_eq!(model_of(&world, &[]), ("other".into(), String::new()));
    assert!(lock.exists(), "reading takes no lock");
}

#[test]
fn broken_settings_stop_the_run_and_a_wrong_value_only_warns() {
    let world = world();
    world.settings(json!({"retry": {"maxRetries": "many"}}));
    assert_contains!(model_of(&world, &[]).1, "retry.maxRetries");
    world.write(SETTINGS, "{\n\"theme\": ");
    assert_contains!(world.pi(["-p", "hi"]).run().exits_with(1).stderr, "line 2");
}

#[test]
fn nothing_in_the_project_takes_effect_before_it_is_trusted() {
    let world = world();
    world.write_json(
        ".pi/settings.json",
        json!({"defaultModel": "other", "sessionDir": "here", "defaultProjectTrust": "always"}),
    );
    world.write(".pi/SYSTEM.md", "PROJECT SYSTEM");
    world.write(".pi/APPEND_SYSTEM.md", "PROJECT ADDITION");
    world.write(".pi/skills/s/SKILL.md", skill("project-skill"));
    world.write(".agents/skills/t/SKILL.md", skill("project-shared"));
    world.write(".pi/extensions/broken.wasm", "not a component");
    let (model, stderr) = model_of(&world, &[]);
    assert_eq!(model, "main");
    assert_contains!(stderr, "not trusted");
    assert_contains!(stderr, "--approve");
    for text in ["PROJECT", "project-skill", "project-shared"] {
        assert_lacks!(world.model().last().system(), text);
    }
    assert!(!world.exists("here"));

    assert_eq!(model_of(&world, &["--approve", "--no-extensions"]).0, "other");
    for text in ["PROJECT SYSTEM", "PROJECT ADDITION", "project-skill", "project-shared"] {
        assert_contains!(world.model().last().system(), text);
    }
    assert!(!world.exists("~/.pi/agent/trust.json"));
}

#[test]
fn the_flag_beats_the_nearest_saved_decision_which_beats_the_default() {
    let world = world();
    world.write_json(".pi/settings.json", json!({"defaultModel": "other"}));
    let (here, above) = (world.project().display().to_string(), world.root().display().to_string());
    for (saved, default, flags, expected) in [
        (json!({&above: true}), "never", vec![], "other"),
        (json!({&above: true, &here: null}), "ask", vec![], "other"),
        (json!({&above: true, &here: false}), "always", vec![], "main"),
        (json!({&here: true}), "ask", vec!["-na"], "main"),
        (json!({&here: false}), "ask", vec!["-a"], "other"),
        (json!({}), "always", vec![], "other"),
        (json!({&here: "yes"}), "always", vec![], "main"),
    ] {
        world.write_json("~/.pi/agent/trust.json", saved.clone());
        world.settings(json!({"defaultProjectTrust": default}));
        assert_eq!(model_of(&world, &flags).0, expected, "{saved} {default} {flags:?}");
    }
}

#[test]
fn working_at_home_needs_no_trust() {
    let world = world();
    world.write("~/.agents/skills/s/SKILL.md", skill("s"));
    assert_eq!(world.pi(["-p", "hi"]).cwd(world.home()).run().success().stderr, "");
}

#[test]
fn context_files_load_from_the_agent_folder_and_from_the_root_down() {
    let world = world();
    world.write("~/.pi/agent/AGENTS.md", "RULE-1");
    world.write("CLAUDE.md", utf16("RULE-2\rsecond line\r\n"));
    world.write("app/AGENTS.override.md", "RULE-3");
    world.write("app/AGENTS.md", "RULE-overridden");
    world.write("app/below/AGENTS.md", "RULE-below");
    world.pi(["-p", "hi"]).cwd("app").run().success();
    let system = world.model().last().system();
    assert_eq!(system.split("RULE-").skip(1).map(|rest| &rest[..1]).collect::<String>(), "123");
    assert_contains!(system, "RULE-2\nsecond line");
    world.pi(["-nc", "-p", "hi"]).cwd("app").run().success();
    assert_lacks!(world.model().last().system(), "RULE-");
}

#[test]
fn a_worktree_inside_its_checkout_loads_its_own_copy_only() {
    let world = world();
    let repository = GitRepo::at(&world, ".");
    repository.commit([("AGENTS.md", "THE-RULE")]);
    repository.git(["worktree", "add", "trees/feature"]);
    world.pi(["-p", "hi"]).cwd("trees/feature").run().success();
    assert_eq!(world.model().last().system().matches("THE-RULE").count(), 1);
}

#[test]
fn system_prompt_flags_take_text_or_a_file_and_replace_the_discovered_files() {
    let world = world();
    world.write("~/.pi/agent/SYSTEM.md", "FOUND-SYSTEM");
    world.write("~/.pi/agent/APPEND_SYSTEM.md", "FOUND-ADDITION");
    world.write("extra.md", "FROM-FILE");
    sent(&world, "hi", &[]);
    assert!(world.model().last().system().starts_with("FOUND-SYSTEM"));
    sent(&world, "hi", &["--system-prompt", "TYPED", "--append-system-prompt", "extra.md"]);
    let system = world.model().last().system();
    assert!(
        system.starts_with("TYPED") && system.contains("FROM-FILE") && !system.contains("FOUND"),
        "{system}"
    );
}
