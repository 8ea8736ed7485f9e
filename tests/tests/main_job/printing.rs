//! `pi -p`: what goes in, what comes out, and the exit status.

use pi_tests::{Gate, Model, Reply, Signal, World, assert_contains, assert_lacks, json};

#[test]
fn fixes_a_failing_script_with_read_edit_and_bash() {
    let run = || Reply::call("bash", json!({"command": "sh sum.sh"}));
    let world = World::scripted([
        run(),
        Reply::call("read", json!({"path": "sum.sh"})),
        Reply::call("edit", json!({"path": "sum.sh", "edits": [{"oldText": "2 - 3", "newText": "2 + 3"}]})),
        run(),
        Reply::text("Fixed."),
    ]);
    world.write("sum.sh", "test $((2 - 3)) = 5 && echo right\n");

    let output = world.pi(["-p", "Fix sum.sh"]).run().success();

    assert_eq!((&*output.stdout, &*output.stderr), ("Fixed.\n", ""));
    assert_eq!(world.read("sum.sh"), "test $((2 + 3)) = 5 && echo right\n");
    let results = world.model().last().tool_results();
    assert_contains!(results[0], "1");
    assert_contains!(results[1], "2 - 3");
    assert_eq!(results[3].trim(), "right");
}

#[test]
fn continues_the_latest_session() {
    let world = World::scripted([Reply::text("Noted."), Reply::text("Blue.")]);
    world.pi(["-p", "My colour is blue"]).run().success();
    world.pi(["-c", "-p", "Which colour?"]).run().success();

    let request = world.model().last();
    assert_eq!(request.roles(), ["system", "user", "assistant", "user"]);
    assert_eq!(request.system(), world.model().request(0).system());
    assert_eq!(world.sessions().len(), 1);
}

#[test]
fn piped_text_and_files_go_before_the_first_prompt() {
    let world = World::scripted([Reply::text("one"), Reply::text("two")]);
    let file = world.write("notes.txt", "from a file");

    let output = world.pi(["-p", "@notes.txt", "first", "second"]).stdin("from a pipe\n").run().success();

    assert_eq!(output.stdout, "two\n");
    let first = format!("from a pipe\n\n<file name=\"{}\">\nfrom a file\n</file>\nfirst", file.display());
    assert_eq!(world.model().last().texts("user"), [first, "second".into()]);
}

#[test]
fn a_missing_file_stops_the_run_before_any_request() {
    let world = World::scripted([]);
    assert_contains!(world.pi(["-p", "@gone.txt", "hi"]).run().exits_with(1).stderr, "gone.txt");
    assert!(world.model().requests().is_empty());
}

#[test]
fn bad_calls_become_results_that_say_why() {
    let calls = Reply::empty()
        .and_raw_call("cut", "write", r#"{"path":"a","content":"hal"#)
        .and_call("nonesuch", json!({}))
        .and_call("write", json!({"path": "a"}));
    let world = World::scripted([calls, Reply::text("Sorry.")]);
    world.pi(["-p", "go"]).run().success();

    let results = world.model().last().tool_results();
    assert_contains!(results[0], "not valid JSON");
    assert_contains!(results[1], "nonesuch not found");
    assert_contains!(results[2], "\"content\" is a required");
    assert!(!world.exists("a"));
}

#[test]
fn calls_run_together_and_report_in_call_order() {
    let calls =
        Reply::call("bash", json!({"command": "until test -e second; do sleep 0.01; done; echo first"}))
            .and_call("bash", json!({"command": "touch second; echo second", "timeout": "60"}));
    let world = World::scripted([calls, Reply::text("Done.")]);
    world.pi(["-p", "go"]).run().success();
    assert_eq!(world.model().last().tool_results(), ["first\n", "second\n"]);
}

#[test]
fn a_reply_cut_off_by_the_output_limit_runs_no_call_and_fails_the_run() {
    let cut_call = Reply::call("write", json!({"path": "a", "content": "half"})).finish("length");
    let world = World::scripted([cut_call, Reply::text("half a").finish("length")]);
    let output = world.pi(["-p", "go"]).run().exits_with(1);
    assert_eq!(output.stdout, "half a\n");
    assert_contains!(output.stderr, "output limit");
    assert!(!world.exists("a"));
}

#[test]
fn a_failed_prompt_stops_the_later_ones_and_shows_no_key() {
    let world = World::scripted([Reply::error(401, &format!("{} is not a key", Model::KEY))]);
    let output = world.pi(["-p", "one", "two"]).run().exits_with(1);
    assert_eq!(output.stdout, "");
    assert_contains!(output.stderr, "401");
    assert_lacks!(output.stderr, Model::KEY);
    assert_lacks!(world.read(&world.sessions()[0]), Model::KEY);
    assert_eq!(world.model().requests().len(), 1);
}

#[test]
fn with_no_model_it_says_how_to_get_one() {
    assert_contains!(World::new().pi(["-p", "hi"]).run().exits_with(1).stderr, "models.json");
}

#[test]
fn a_signal_ends_the_run_and_keeps_the_prompt() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("partial").stall(&gate)]);
    let mut pi = world.pi(["-p", "remember me"]).spawn();
    pi.close_stdin();
    gate.wait_until_reached();
    pi.signal(Signal::TERM);
    assert_eq!(pi.wait().exits_with(143).stdout, "");
    assert_contains!(world.read(&world.sessions()[0]), "remember me");
}
