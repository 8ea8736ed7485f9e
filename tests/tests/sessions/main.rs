//! Session files under crashes, damage, rivals and a full disk, with the real binary.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use pi_tests::{Gate, Reply, Signal, Value, World, assert_contains, binary, eventually, json};

/// A model that answers `x` with `Re: x`.
fn echoing() -> World {
    World::answering(|request| Reply::text(format!("Re: {}", request.prompt())))
}

fn prompts_sent(world: &World) -> Vec<String> {
    world.model().last().texts("user")
}

/// The lines of a session file, all of which must parse.
fn entries(path: &Path) -> Vec<Value> {
    fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_kill_during_the_first_reply_keeps_the_prompt() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("Hal").stall(&gate), Reply::text("Done.")]);
    let mut pi = world.pi(["-p", "first"]).spawn();
    pi.close_stdin();
    gate.wait_until_reached();
    pi.signal(Signal::KILL);
    pi.wait();
    world.pi(["-c", "-p", "second"]).run().success();
    assert_eq!(prompts_sent(&world), ["first", "second"]);
}

#[test]
fn after_a_kill_during_a_tool_every_call_has_a_result() {
    let world =
        World::scripted([Reply::call("bash", json!({"command": "kill -9 $PPID"})), Reply::text("Done.")]);
    assert_eq!(world.pi(["-p", "first"]).run().signal, Some(9));
    world.pi(["-c", "-p", "second"]).run().success();
    assert_eq!(world.model().last().check_pairing(), Ok(()));
    assert_eq!(world.model().last().tool_results().len(), 1);
}

#[test]
fn a_cut_last_line_costs_only_that_entry() {
    let world = echoing();
    world.pi(["-p", "a"]).run().success();
    let path = &world.sessions()[0];
    let whole = fs::read(path).unwrap();
    fs::write(path, &whole[..whole.len() - 30]).unwrap();
    for prompt in ["b", "c"] {
        world.pi(["-c", "-p", prompt]).run().success();
    }
    assert_eq!(prompts_sent(&world), ["a", "b", "c"]);
    assert_eq!(world.model().last().texts("assistant"), ["Re: b"]);
}

#[test]
fn a_damaged_line_is_named_and_the_turns_before_it_are_sent() {
    let damages: [fn(&str) -> String; 2] =
        [|line| line[..line.len() / 2].into(), |line| "\0".repeat(line.len())];
    for damage in damages {
        let world = World::scripted([
            Reply::call("bash", json!({"command": "true"})),
            Reply::text("One."),
            Reply::text("Two."),
        ]);
        world.pi(["-p", "a"]).run().success();
        let path = &world.sessions()[0];
        let mut lines: Vec<String> = world.read(path).lines().map(Into::into).collect();
        let call = lines.iter().position(|line| line.contains(r#""toolCall""#)).unwrap();
        lines[call] = damage(&lines[call]);
        fs::write(path, lines.join("\n") + "\n").unwrap();

        let output = world.pi(["-c", "-p", "b"]).run().success();
        assert_contains!(output.stderr, format!("{}: line {} is damaged", path.display(), call + 1));
        assert_eq!(prompts_sent(&world), ["a", "b"]);
        assert_eq!(world.model().last().check_pairing(), Ok(()));
    }
}

#[test]
fn a_broken_header_stops_the_run_and_the_file_is_untouched() {
    let world = echoing();
    world.write("s.jsonl", "{\"type\":\"sess");
    assert_contains!(
        world.pi(["--session", "s.jsonl", "-p", "a"]).run().failure().stderr,
        "s.jsonl is not a session file"
    );
    assert_eq!(world.read("s.jsonl"), "{\"type\":\"sess");
    assert!(world.model().requests().is_empty());
}

#[test]
fn of_two_processes_on_one_session_the_second_is_told_and_forks() {
    let gate = Gate::new();
    let world =
        World::scripted([Reply::text("A."), Reply::text("Slow.").stall(&gate), Reply::text("Quick.")]);
    world.pi(["-p", "a"]).run().success();
    let mut slow = world.pi(["-c", "-p", "slow"]).spawn();
    slow.close_stdin();
    gate.wait_until_reached();
    world.pi(["-c", "-p", "quick"]).run().success();
    gate.open();
    let output = slow.wait().success();

    let [original, fork] = &world.sessions()[..] else { panic!("expected two sessions") };
    assert_contains!(output.stderr, fork.to_str().unwrap());
    for (path, last_reply) in [(original, "Quick."), (fork, "Slow.")] {
        let entries = entries(path);
        assert!(entries[1..].array_windows().all(|[parent, child]| child["parentId"] == parent["id"]));
        assert_eq!(entries.last().unwrap()["message"]["content"][0]["text"], last_reply);
    }
}

/// Runs pi under a limit on the size of files, which fails a write part of the way through as a full disk does.
fn with_little_room(world: &World) -> pi_tests::Pi {
    world.program("sh").args(["-c", "trap '' XFSZ; ulimit -S -f 100; exec \"$0\" \"$@\""]).arg(binary())
}

#[test]
fn a_disk_that_stays_full_is_an_error_and_leaves_no_half_line() {
    let world = World::scripted([Reply::text("x".repeat(200_000))]);
    assert_contains!(with_little_room(&world).args(["-p", "a"]).run().failure().stderr, "save the session");
    assert_eq!(world.session_entries().last().unwrap()["message"]["role"], "user");
}

#[cfg(target_os = "linux")]
#[test]
fn entries_held_while_the_disk_was_full_are_written_with_the_next() {
    use rustix::process::{Pid, Resource, getrlimit, prlimit};

    let gate = Gate::new();
    let long = Reply::text("x".repeat(200_000)).and_call("bash", json!({"command": "true"}));
    let world = World::scripted([long, Reply::text("Done.").stall(&gate)]);
    let mut pi = with_little_room(&world).args(["-p", "a"]).spawn();
    pi.close_stdin();
    gate.wait_until_reached();
    eventually("the failure is reported", || pi.stderr().contains("save the session"));
    prlimit(Pid::from_raw(pi.id().cast_signed()), Resource::Fsize, getrlimit(Resource::Fsize)).unwrap();
    gate.open();

    assert_eq!(pi.wait().success().stderr.matches("save the session").count(), 1);
    let roles: Vec<_> = world
        .session_entries()
        .iter()
        .filter_map(|entry| entry["message"]["role"].as_str().map(String::from))
        .collect();
    assert_eq!(roles, ["system", "user", "assistant", "toolResult", "assistant"]);
}

#[test]
fn continuing_never_picks_up_another_folders_session() {
    let world = echoing();
    let long = ["x".repeat(150), "y".repeat(150)].join("/");
    for folder in ["a-b", "a/b", &long] {
        fs::create_dir_all(world.path(folder)).unwrap();
        for prompt in [folder, "again"] {
            world.pi(["-c", "-p", prompt]).cwd(folder).run().success();
        }
        assert_eq!(prompts_sent(&world), [folder, "again"]);
    }
}

#[test]
fn a_session_is_for_its_owner_only() {
    let world = echoing();
    world.program("sh").args(["-c", "umask 022; exec \"$0\" -p a"]).arg(binary()).run().success();
    let path = &world.sessions()[0];
    let modes: Vec<_> =
        path.ancestors().take(3).map(|path| path.metadata().unwrap().permissions().mode() & 0o777).collect();
    assert_eq!(modes, [0o600, 0o700, 0o700]);
}

#[test]
fn flags_name_find_fork_and_place_sessions() {
    let world = echoing();
    world.pi(["--no-session", "-p", "unsaved"]).run().success();
    assert!(world.sessions().is_empty());

    world.pi(["--session-id", "work-1", "--name", "Work", "-p", "a"]).run().success();
    world.pi(["--session-id", "work-1", "-p", "b"]).run().success();
    world.pi(["--session", "work", "-p", "c"]).run().success();
    assert!(world.session_entries().iter().any(|entry| entry["name"] == "Work"));

    let original = world.sessions().remove(0);
    let before = world.read(&original);
    world.pi(["--fork"]).arg(&original).args(["--session-dir", "kept", "-p", "d"]).run().success();
    world.pi(["--session-dir", "kept", "-c", "-p", "e"]).run().success();
    assert_eq!(prompts_sent(&world), ["a", "b", "c", "d", "e"]);
    assert_eq!((world.sessions().len(), world.read(&original)), (1, before));
}

#[cfg(target_os = "linux")]
#[test]
fn resuming_a_large_compacted_session_holds_little_of_it() {
    const DEPTH: usize = 60_000;
    let peak_memory =
        || Reply::call("bash", json!({"command": "grep VmHWM /proc/$PPID/status | tr -dc 0-9"}));
    let world = World::scripted([peak_memory(), Reply::text("Done."), peak_memory(), Reply::text("Done.")]);
    let mut file =
        format!("{}\n", json!({"type": "session", "version": 3, "id": "s", "cwd": world.project()}));
    let padding = "x".repeat(1400);
    for n in 0..DEPTH {
        let parent = json!(n.checked_sub(1).map(|n| n.to_string()));
        file += &format!(
            r#"{{"type":"message","id":"{n}","parentId":{parent},"message":{{"role":"user","content":"{n}{padding}"}}}}"#
        );
        file += "\n";
    }
    let last = (DEPTH - 1).to_string();
    file += &json!({"type": "compaction", "id": "z", "parentId": last, "summary": "So far.", "firstKeptEntryId": last}).to_string();
    world.write("large.jsonl", file);

    let [fresh, resumed] = ["fresh.jsonl", "large.jsonl"].map(|session| {
        world.pi(["--session", session, "-p", "next"]).run().success();
        world.model().last().last_result().unwrap().parse::<u64>().unwrap()
    });
    assert_eq!(prompts_sent(&world)[1..], [last + &padding, "next".into()]);
    assert!(resumed.saturating_sub(fresh) < 30_000, "{fresh} KiB for a new session, {resumed} KiB to resume");
}
