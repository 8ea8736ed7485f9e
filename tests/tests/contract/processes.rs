//! `exec:` and `shell`.

use pi_tests::{assert_contains, assert_lacks, eventually, json};

use crate::probe::{Probe, call, chatty, replying, with_probe};

/// Whether a process runs. One that has ended but has not been waited for does not.
pub fn is_alive(pid: &str) -> bool {
    let state =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().expect("ps");
    state.stdout.trim_ascii().first().is_some_and(|letter| *letter != b'Z')
}

#[test]
fn a_program_needs_its_own_grant_and_shell_text_needs_shell() {
    let world = chatty();
    let mut probe = Probe::start(&world, &["exec:cat"]);
    assert_eq!(probe.ok(json!(["process.run", ["cat"], "piped"]))["out"], "piped");
    probe.needs(json!(["process.run", ["touch", "ran"]]), "exec:touch");
    probe.needs(json!(["process.run", "cat"]), "shell");
    world.write_program("cat", "#!/bin/sh\necho impostor\n");
    probe.fails(json!(["process.run", ["./cat"]]), "Denied");
}

#[test]
fn a_program_gets_a_clean_environment() {
    let world = chatty();
    let mut probe = Probe(with_probe(&world, &["exec:env"]).env("CLOSED", "secret").rpc());
    let variables = probe.ok(json!(["process.run", ["env"]]))["out"].to_string();
    assert_contains!(variables, "ADDED=yes");
    assert_lacks!(variables, "secret");
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_is_confined_to_the_extensions_files() {
    let world = chatty();
    let (inside, outside) = (world.write("granted/a.txt", "alpha"), world.write("~/b.txt", "secret"));
    let mut probe = Probe::start(&world, &["exec:cat", "exec:touch", "read:granted"]);
    assert_eq!(probe.ok(json!(["process.run", ["cat", inside]]))["out"], "alpha");
    let refused = probe.ok(json!(["process.run", ["cat", outside]]));
    assert_eq!((&refused["code"], &refused["out"]), (&json!(1), &json!("")));
    assert_eq!(probe.ok(json!(["process.run", ["touch", "granted/new"]]))["code"], 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_changes_modes_owners_and_times_only_where_it_may_write() {
    use std::os::unix::fs::{MetadataExt, symlink};

    let world = chatty();
    let closed = [world.write("~/private.txt", ""), world.write("readable/a.txt", "")];
    let own = world.write("granted/a.txt", "");
    symlink(&closed[0], world.path("granted/link")).unwrap();
    let facts = |path| {
        std::fs::metadata(path).map(|it| (it.mode(), it.mtime(), it.ctime(), it.ctime_nsec())).unwrap()
    };
    let before = closed.each_ref().map(facts);
    let mut probe = Probe::start(&world, &["exec:sh", "read:readable", "write:granted"]);
    let mut run = |script: &str| probe.ok(json!(["process.run", ["sh", "-c", script]]));

    let owner = std::fs::metadata(&own).unwrap().uid();
    for change in ["chmod 707".to_owned(), "touch -c -d @1000".to_owned(), format!("chown {owner}")] {
        for path in [
            "~/private.txt",
            "readable/a.txt",
            "granted/link",
            "granted/../readable",
            "/dev/stdin <readable/a.txt",
        ] {
            assert_ne!(run(&format!("{change} {path}"))["code"], 0, "{change} {path}");
        }
        assert_eq!(run(&format!("cd granted && {change} a.txt"))["err"], "", "{change}");
    }
    assert_eq!(closed.each_ref().map(facts), before);
    assert_eq!((facts(&own).0 & 0o777, facts(&own).1), (0o707, 1000));

    let everyday = "cd granted && export HOME=$PWD && git init -q && git config a.b c && mkdir in out && cp -a a.txt link in \
                    && tar cf in.tar in && tar xf in.tar -C out && sed -i s/a/b/ a.txt && install -m 700 a.txt b.txt \
                    && chmod 600 /dev/fd/7 7<b.txt && chmod 640 /dev/stdin <b.txt && touch /dev/null";
    let outcome = run(everyday);
    assert_eq!((&outcome["code"], &outcome["err"]), (&json!(0), &json!("")));
    let copy = world.path("granted/out/in/a.txt");
    assert_eq!(facts(&copy).1, 1000);
}

#[test]
fn the_shell_runs_as_the_user() {
    let world = chatty();
    world.write("sub/a.txt", "alpha");
    let mut probe = Probe::start(&world, &["shell"]);
    let outcome = probe.ok(json!(["process.run-in", "cat a.txt; echo oops >&2; exit 3", "sub"]));
    assert_eq!(outcome, json!({"code": 3, "killed": false, "out": "alpha", "err": "oops\n"}));
    assert_eq!(probe.ok(json!(["process.timed", "sleep 600", 50]))["killed"], true);
}

#[test]
fn a_long_lived_process_can_be_talked_to_and_killed() {
    let world = chatty();
    let mut probe = Probe::start(&world, &["shell"]);
    assert_eq!(probe.ok(json!(["process.talk", "cat", "hello\n"])), json!({"answer": "hello\n", "code": 0}));
    assert_eq!(probe.ok(json!(["process.kill", "trap '' TERM; echo ready; sleep 600"])), true);
}

#[test]
fn cancelling_a_call_ends_its_process_tree() {
    let world = replying(call(json!(["process.run", "sleep 600 & echo $! > pid.new; mv pid.new pid; wait"])));
    let mut probe = Probe::start(&world, &["shell"]);
    probe.submit("Go");
    eventually("the process starts", || world.exists("pid"));
    probe.call(json!({"type": "abort"}));
    eventually("the process ends", || !is_alive(&world.read("pid")));
}

#[test]
fn no_process_outlives_its_instance_or_pi() {
    let world = chatty();
    let mut probe = Probe::start(&world, &["shell"]);
    let first = probe.ok(json!(["process.keep", "sleep 600"])).to_string();
    assert!(is_alive(&first));
    probe.begin(&json!(["fault.panic"]));
    eventually("the trap ends the process", || !is_alive(&first));

    let second = probe.ok(json!(["process.keep", "sleep 600"])).to_string();
    probe.0.close().success();
    eventually("pi's exit ends the process", || !is_alive(&second));
}

#[cfg(target_os = "linux")]
#[test]
fn a_confined_program_has_no_network_without_a_net_grant() {
    let (world, server) = (chatty(), pi_tests::Server::start(|_| pi_tests::Response::status(204)));
    let connects = |allowed: &[&str]| {
        let mut probe = Probe::start(&world, allowed);
        ["tcp", "udp"].map(|kind| {
            let open = format!("exec 3<>/dev/{kind}/127.0.0.1/{}", server.port());
            probe.ok(json!(["process.run", ["bash", "-c", open]]))["code"] == 0
        })
    };
    assert_eq!(connects(&["exec:bash"]), [false, false]);
    assert_eq!(connects(&["exec:bash", &format!("net:{}", server.url())]), [true, true]);
}
