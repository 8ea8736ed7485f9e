//! background-terminals, and `/ps` over them.

use pi_tests::{Reply, Rpc, World, assert_contains, assert_lacks, component, eventually, json, key};

use crate::{call, obey, with};

const WAIT: &str = "until [ -e go ]; do sleep 0.05; done";
/// Ignores SIGTERM, as its child does, and writes the child's id.
const STUBBORN: &str = "trap '' TERM; sleep 600 & echo $! > pid.part; mv pid.part pid; wait";

fn start(rpc: &mut Rpc, command: &str) -> String {
    call(rpc, "bg_start", json!({"command": command, "title": "job"}))
}

fn take_pid(world: &World) -> String {
    eventually("the id is written", || world.exists("pid"));
    let pid = world.read("pid").trim().to_owned();
    std::fs::remove_file(world.path("pid")).unwrap();
    pid
}

fn wait_until_dead(pid: &str) {
    eventually("the process ends", || {
        let state =
            std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        matches!(state.trim_ascii().first(), None | Some(b'Z'))
    });
}

fn wait_for_report(rpc: &mut Rpc) {
    rpc.wait_until("a report", |it| it["type"] == "message_end" && it["message"]["role"] == "custom");
}

#[test]
fn a_failure_starts_a_turn_with_the_end_of_the_output() {
    let world = World::answering(obey);
    let mut rpc = with(&world, &["background-terminals"]).rpc();
    assert_eq!(
        start(&mut rpc, &format!("{WAIT}; cat; seq 100000; echo oops >&2; exit 3")),
        "Started bt-1 (job): running"
    );
    world.write("go", "");
    rpc.wait_for("agent_settled");
    let report = world.model().last().prompt();
    assert_contains!(report, "bt-1 (job): exited with code 3");
    assert_contains!(report, "the last 262144 are in");
    assert_contains!(report, "):\n99921\n");
    assert_contains!(report, "100000\n\nstderr:\noops");
}

#[test]
fn a_success_is_reported_once_without_a_turn() {
    let world = World::answering(obey);
    world.write("sub/here.txt", "");
    let mut rpc = with(&world, &["background-terminals"]).rpc();
    call(
        &mut rpc,
        "bg_start",
        json!({"command": format!("{WAIT}; ls"), "title": "job", "working_dir": "sub"}),
    );
    world.write("sub/go", "");
    wait_for_report(&mut rpc);
    assert_contains!(call(&mut rpc, "bg_status", json!({"id": "bt-1"})), "here.txt");
    assert_eq!(world.model().requests().len(), 4);
    assert_eq!(world.model().last().http.text().matches("Background terminal bt-1").count(), 1);
    assert_contains!(call(&mut rpc, "bg_status", json!({"id": "bt-9"})), "no background terminal bt-9");
}

#[test]
fn no_process_outlives_a_kill_its_session_or_pi() {
    let world = World::answering(obey);
    let mut rpc = with(&world, &["background-terminals"]).rpc();
    start(&mut rpc, STUBBORN);
    let pid = take_pid(&world);
    assert_eq!(call(&mut rpc, "bg_kill", json!({"ids": ["bt-1"]})), "bt-1 (job): was stopped");
    wait_until_dead(&pid);

    start(&mut rpc, STUBBORN);
    let pid = take_pid(&world);
    rpc.call(json!({"type": "new_session"}));
    wait_until_dead(&pid);
    assert_eq!(call(&mut rpc, "bg_list", json!({})), "There are no background terminals.");
    drop(rpc);

    let prompt = format!("bg_start {}", json!({"command": STUBBORN, "title": "job"}));
    let wait = format!("bash {}", json!({"command": "until [ -e pid ]; do sleep 0.05; done"}));
    with(&world, &["background-terminals"]).args(["-p", &prompt, &wait]).run().success();
    wait_until_dead(&take_pid(&world));
}

#[test]
fn the_ninth_is_refused_and_guards_judge_the_command() {
    let world = World::answering(obey);
    let mut rpc = with(&world, &["background-terminals"]).extension(component("probe-guard")).rpc();
    assert_contains!(start(&mut rpc, "touch forbidden"), "That word is not allowed.");
    for _ in 0..8 {
        assert_contains!(start(&mut rpc, "sleep 600"), "Started");
    }
    assert_contains!(start(&mut rpc, "sleep 600"), "8 background terminals are running");
    rpc.close();
}

#[test]
fn the_footer_and_ps_show_them_to_the_user_alone() {
    let world = World::answering(obey);
    let terminal = with(&world, &["background-terminals", "process-status"]).terminal();
    terminal.wait_for("main");
    terminal.submit("/ps");
    terminal.wait_for("Nothing is running.");
    terminal.submit(&format!("bg_start {}", json!({"command": WAIT, "title": "waiter"})));
    terminal.wait_for("1 in background");
    world.model().server().wait_for_requests(2);
    terminal.submit("/ps");
    terminal.wait_for("bt-1 · terminal · running · waiter");
    world.write("go", "");
    terminal.wait_for("Background terminal bt-1");
    terminal.wait_until_gone("1 in background");
    terminal.submit("/ps");
    terminal.wait_for("1 finished (ctrl+o shows them)");
    terminal.send(key::ctrl('o'));
    terminal.wait_for("bt-1 · terminal · exited with code 0 · waiter");
    assert_lacks!(world.model().last().http.text(), "Nothing is running");
}

#[test]
fn a_childs_process_is_its_own_and_ends_with_it() {
    let world = World::answering(|request| match request.last_result() {
        Some(result) if result.starts_with("Started bt-") => {
            Reply::call("bash", json!({"command": "until [ -e pid ]; do sleep 0.05; done"}))
        }
        _ => obey(request),
    });
    let mut rpc = with(&world, &["background-terminals", "delegate"]).rpc();
    let task = format!("bg_start {}", json!({"command": STUBBORN, "title": "job"}));
    assert_contains!(call(&mut rpc, "delegate_run", json!({"task": task})), ": done");
    wait_until_dead(&take_pid(&world));
    assert_eq!(call(&mut rpc, "bg_list", json!({})), "There are no background terminals.");
    assert_lacks!(world.model().last().http.text(), "Background terminal bt-1");
}
