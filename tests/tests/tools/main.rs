//! The built-in tools in the real binary: what only a whole process can show. The rest is tested in `pi-tools`.

use std::{fs, process::Command};

use pi_tests::{Model, Reply, Signal, World, assert_contains, binary, eventually, json};

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

fn is_gone(id: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", id]).output().unwrap().stdout;
    matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

#[test]
fn the_search_tools_are_offered_on_request() {
    let calls = Reply::call("grep", json!({"pattern": "b"}))
        .and_call("find", json!({"pattern": "*.txt"}))
        .and_call("ls", json!({}));
    let world = World::scripted([calls, Reply::text("Done.")]);
    world.write("src/a.txt", "a\nb\n");
    world.pi(["--tools", "grep,find,ls", "-p", "Look"]).run().success();
    assert_eq!(world.model().last().tool_names(), ["grep", "find", "ls"]);
    assert_eq!(world.model().last().tool_results(), ["src/a.txt:2: b", "src/a.txt", "src/"]);
}

#[test]
fn the_calls_of_one_reply_see_each_others_changes() {
    let edit = |path, old, new| json!({"path": path, "edits": [{"oldText": old, "newText": new}]});
    let calls = Reply::call("write", json!({"path": "p", "content": "a\nb\n"}))
        .and_call("edit", edit("p", "a", "1"))
        .and_call("edit", edit("./p", "b", "2"))
        .and_call("bash", json!({"command": "cat p"}));
    let world = World::scripted([calls, Reply::text("Done.")]);
    world.pi(["-p", "Go"]).run().success();
    assert_eq!(world.model().last().last_result().unwrap(), "1\n2\n");
}

#[test]
fn a_command_sees_the_session_and_the_users_prefix() {
    let world = World::scripted([
        bash("echo $GREETING $PI_PROVIDER/$PI_MODEL $PI_SESSION_FILE"),
        Reply::text("Done."),
    ]);
    world.settings(json!({"shellCommandPrefix": "GREETING=hi"}));
    world.pi(["-p", "Go"]).env("PI_MODEL", "outer").run().success();
    assert_eq!(
        world.model().last().tool_results(),
        [format!("hi scripted/main {}\n", world.sessions()[0].display())]
    );
}

#[test]
fn a_signal_ends_the_running_command_too() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let world = World::scripted([bash("sleep 600 & echo $$ $! > draft; mv draft ids; wait; touch late")]);
        let mut pi = world.pi(["-p", "Go"]).spawn();
        pi.close_stdin();
        eventually("the command has started", || world.exists("ids"));
        pi.signal(signal);
        pi.wait();
        eventually("the command is gone", || world.read("ids").split_whitespace().all(is_gone));
        assert!(!world.exists("late"));
    }
}

#[test]
fn a_background_process_can_still_write_after_pi_has_exited() {
    let child = "(until [ -e go ] || [ ! -d $PWD ]; do sleep 0.05; done; echo late && touch done) &";
    let world = World::scripted([bash(child), Reply::text("Done.")]);
    world.pi(["-p", "Go"]).run().success();
    world.write("go", "");
    eventually("the process has written", || world.exists("done"));
}

#[test]
fn a_command_cannot_read_the_terminal() {
    let world = World::scripted([bash("cat; read line </dev/tty"), Reply::text("Finished.")]);
    let terminal = world.pi(["Go"]).terminal();
    terminal.wait_for("Finished.");
    assert_contains!(world.model().last().tool_results()[0], "/dev/tty");
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_content() {
    let content = "x".repeat(200_000);
    let calls = Reply::call("write", json!({"path": "plain", "content": content}))
        .and_call("edit", json!({"path": "linked", "edits": [{"oldText": "old", "newText": content}]}));
    let world = World::scripted([calls, Reply::text("Done.")]);
    world.write("plain", "old");
    fs::hard_link(world.write("linked", "old"), world.path("other")).unwrap();
    // A limit on the size of files fails a write part of the way through, as a full disk does.
    let limited =
        world.program("sh").args(["-c", "trap '' XFSZ; ulimit -f 100; exec \"$0\" --no-session -p Go"]);
    limited.arg(binary()).run().success();

    let results = world.model().last().tool_results();
    assert!(results.len() == 2 && results.iter().all(|result| result.contains("too large")), "{results:?}");
    assert_eq!([world.read("plain"), world.read("linked")], ["old"; 2]);
    assert_eq!(fs::read_dir(world.project()).unwrap().count(), 3);
}

#[cfg(target_os = "linux")]
#[test]
fn a_flood_of_output_takes_little_memory() {
    let peak_memory = "grep VmHWM /proc/$PPID/status | tr -dc 0-9";
    let world = World::scripted([
        bash(peak_memory),
        bash("yes $(seq -s. 99) | head -c 200000000"),
        bash(peak_memory),
        Reply::text("Done."),
    ]);
    world.pi(["-p", "Go"]).run().success();

    let [before, flood, after] = &world.model().last().tool_results()[..] else {
        panic!("expected three results")
    };
    let file = flood.rsplit_once("Full output: ").unwrap().1.trim_end_matches(']');
    assert_eq!(fs::metadata(file).unwrap().len(), 200_000_000);
    assert!(flood.len() < 52_000);
    let growth = after.parse::<u64>().unwrap().saturating_sub(before.parse().unwrap());
    assert!(growth < 50_000, "grew by {growth} KiB");
}

#[test]
fn read_shrinks_an_image_to_the_models_own_limits() {
    let world = World::scripted([Reply::call("read", json!({"path": "wide.gif"})), Reply::text("Seen.")]);
    let mut provider = world.model().provider();
    provider["models"][0]["inputLimits"] = json!({"images": {"resize": {"maxWidth": 2}}});
    world.write_json("~/.pi/agent/models.json", json!({"providers": {Model::PROVIDER: provider}}));
    // One pixel on a canvas of 4 by 2.
    let gif = b"GIF89a\x04\0\x02\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02\x44\x01\0;";
    world.write("wide.gif", gif);
    world.pi(["-p", "Look"]).run().success();
    assert_contains!(world.model().last().tool_results()[0], "2.00 times");
}
