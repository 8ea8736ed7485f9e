//! Loading components: versions of the contract, damaged files, the code cache and clashes.

use std::fs;
use std::path::PathBuf;

use pi_tests::{Reply, World, assert_contains, assert_lacks, component, json};

use crate::probe::{Probe, bash, chatty, last_result, plan, replying, with_probe};

/// A copy of the raw probe with names changed for others of the same length, which keeps it well-formed.
fn patched(world: &World, changes: &[(&str, &str)]) -> PathBuf {
    let mut bytes = fs::read(component("probe-raw")).unwrap();
    for (old, new) in changes {
        let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(old.as_bytes())).collect();
        assert!(!places.is_empty(), "the component has no {old}");
        places.into_iter().for_each(|at| bytes[at..][..old.len()].copy_from_slice(new.as_bytes()));
    }
    world.write("patched.wasm", bytes)
}

fn load_error(world: &World, file: &PathBuf) -> String {
    let stderr = world.pi(["-p", "Go"]).extension(file).run().failure().stderr;
    assert_contains!(stderr, file.file_name().unwrap().to_string_lossy());
    assert!(world.model().requests().is_empty());
    stderr
}

#[test]
fn a_component_from_stock_bindings_waits_and_hears_its_own_events() {
    let world = replying(Reply::call("raw_wait", json!({"a": 1})).and_call("raw_run", json!({})));
    let mut rpc = world.pi(["--allow", "shell"]).extension(component("probe-raw")).rpc();
    rpc.prompt("Go");
    assert_eq!(world.model().last().tool_results(), [r#"waited with {"a":1}"#, "ran"]);
    rpc.wait_for_notice("raw got bus:raw 1");
    rpc.wait_for_notice(r#"raw got alarm {"name":"later""#);
}

#[test]
fn a_component_that_predates_an_export_loads() {
    let world = replying(Reply::call("raw_wait", json!({})));
    let older = patched(&world, &[("prepare-arguments", "unrelated-exports")]);
    world.pi(["-p", "Go"]).extension(older).run().success();
    assert_eq!(last_result(&world), "waited with {}");
}

#[test]
fn a_component_for_a_newer_contract_says_which_it_needs() {
    for version in ["1.7.0", "2.0.0"] {
        let world = chatty();
        let stderr = load_error(&world, &patched(&world, &[("@1.0.0", &format!("@{version}"))]));
        assert_contains!(stderr, format!("version {version}"));
        assert_contains!(stderr, "Update pi");
    }
}

#[test]
fn an_import_that_pi_lacks_is_named() {
    let world = chatty();
    assert_contains!(load_error(&world, &patched(&world, &[("set-alarm", "set-siren")])), "set-siren");
}

#[test]
fn a_file_that_is_no_whole_component_is_named_with_the_cause() {
    let whole = fs::read(component("probe-raw")).unwrap();
    // One more module, which declares a continuation type.
    let switches_stacks = [&whole[..], b"\x01\x10\0asm\x01\0\0\0\x01\x06\x02\x60\0\0\x5d\0"].concat();
    let files = [
        (&whole[..whole.len() / 2], "cut short"),
        (&switches_stacks, "stack switching"),
        (b"\0asm\x01\0\0\0", "not a component"),
        (b"", "not a WebAssembly"),
    ];
    for (bytes, cause) in files {
        let world = chatty();
        assert_contains!(load_error(&world, &world.write("bad.wasm", bytes)), cause);
    }
}

#[test]
fn a_failure_at_start_says_how_to_do_without_the_extension() {
    for step in [json!(["fail", "no luck"]), json!(["fault.panic"])] {
        let world = chatty();
        plan(&world, json!({"start": step}));
        assert_contains!(load_error(&world, &component("probe")), "without it");
    }
}

#[test]
fn an_extension_is_not_started_until_it_is_needed() {
    let world = World::scripted([Reply::text("No tools."), bash("true"), Reply::text("Done.")]);
    let run = || world.pi(["-p", "Go", "--grant"]).extension(component("probe-guard")).run().success();
    assert_lacks!(run().stderr, "The guard has started.");
    assert_contains!(run().stderr, "The guard has started.");
}

#[test]
fn of_two_tools_with_one_name_the_first_keeps_it_and_both_are_named() {
    let world = replying(Reply::call("greet", json!({"name": "Ada"})));
    let pi =
        world.pi(["-p", "Go", "--grant"]).extension(component("hello")).extension(component("probe-guard"));
    let stderr = pi.run().success().stderr;
    assert!(
        stderr.lines().any(|line| ["hello", "probe-guard", "greet"].iter().all(|it| line.contains(it))),
        "{stderr}"
    );
    assert_eq!(last_result(&world), "Hello, Ada!");
}

#[test]
fn a_replacement_for_bash_that_fails_on_reload_leaves_bash_closed() {
    let world = replying(bash("touch ran"));
    plan(&world, json!({"tools": {"bash": ["echo", "guarded"]}}));
    let mut probe = Probe(with_probe(&world, &["steer"]).rpc());
    probe.ok(json!(["count"]));
    plan(&world, json!({"start": ["fail", "broken by an edit"]}));
    probe.begin(&json!(["steer.reload"]));
    probe.process().wait_for_stderr("broken by an edit");
    probe.prompt("Go");
    assert!(!world.exists("ran"));
    assert_contains!(last_result(&world), "probe");
}

#[test]
fn a_damaged_or_unwritable_code_cache_costs_only_time() {
    let world = World::answering(|request| {
        request.last_result().map_or_else(|| Reply::call("raw_wait", json!({})), Reply::text)
    });
    let cache = world.path("~/cache");
    let pi = |cache: &PathBuf| {
        world.pi(["-p", "Go"]).extension(component("probe-raw")).env("XDG_CACHE_HOME", cache)
    };
    let works = |cache: &PathBuf| assert_eq!(pi(cache).run().success().stdout, "waited with {}\n");
    works(&cache);

    let damages: [fn(Vec<u8>) -> Vec<u8>; 2] =
        [|bytes| bytes[..bytes.len() / 2].to_vec(), |_| b"from another build".into()];
    for damage in damages {
        let files = pi_tests::files_under(&cache);
        assert!(!files.is_empty());
        files.iter().for_each(|file| fs::write(file, damage(fs::read(file).unwrap())).unwrap());
        works(&cache);
    }
    works(&world.write("a-file", "").join("no-folder"));
}

#[test]
fn a_running_pi_survives_the_cache_being_rebuilt_by_another() {
    let world = World::answering(|request| {
        request.last_result().map_or_else(|| Reply::call("raw_wait", json!({})), Reply::text)
    });
    let cache = world.path("~/cache");
    let pi = world.pi(["--no-session"]).extension(component("probe-raw")).env("XDG_CACHE_HOME", &cache);
    pi.clone().args(["-p", "Go"]).run().success();
    let mut running = pi.clone().rpc();
    running.prompt("Go");
    fs::remove_dir_all(&cache).unwrap();
    pi.args(["-p", "Go"]).run().success();
    running.prompt("Again");
    assert_eq!(last_result(&world), "waited with {}");
}
