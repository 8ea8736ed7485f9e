//! Dialogs, slots, views and renderers.

use pi_tests::{Gate, Reply, Terminal, Value, World, assert_contains, assert_lacks, json, key};

use crate::probe::{
    Probe, answer_hook, bash, call, chatty, last_result, plan, print, replying, watch, with_probe,
};

fn open(world: &World, allowed: &[&str]) -> Terminal {
    let terminal = with_probe(world, allowed).terminal_sized(120, 50);
    terminal.wait_for("main");
    terminal
}

/// Spaces are escaped, so that the echo of the command is not taken for what the step draws.
fn run(terminal: &Terminal, step: Value) {
    let hidden = step.to_string().replace(' ', "\\u0020");
    terminal.paste(&format!("/probe {hidden}"));
    terminal.send(key::ENTER);
}

#[test]
fn with_no_ui_dialogs_are_cancelled_at_once_and_views_are_unavailable() {
    let steps =
        ["ui.select", "ui.confirm", "ui.input", "ui.edit", "view.panel"].map(|name| json!([name, "Title"]));
    let world = replying(call([json!("together")].into_iter().chain(steps).collect()));
    print(&world, &[]);
    let outcomes: Vec<Value> = serde_json::from_str(&last_result(&world)).unwrap();
    assert_eq!(
        outcomes[..4],
        [json!({"ok": null}), json!({"ok": false}), json!({"ok": null}), json!({"ok": null})]
    );
    assert_eq!(outcomes[4]["kind"], "Unavailable");
}

#[test]
fn dialogs_work_over_rpc() {
    let world = chatty();
    let mut probe = Probe::start(&world, &[]);
    let dialogs = [
        ("ui.select", "select", json!({"value": "green"}), json!(1)),
        ("ui.select", "select", json!({"cancelled": true}), json!(null)),
        ("ui.confirm", "confirm", json!({"confirmed": true}), json!(true)),
        ("ui.input", "input", json!({"value": "typed"}), json!("typed")),
        ("ui.edit", "editor", json!({"value": "a\nb"}), json!("a\nb")),
    ];
    for (step, method, answer, expected) in dialogs {
        probe.begin(&json!([step, "A question"]));
        let dialog = probe.wait_for_ui(method);
        assert_contains!(dialog["title"].to_string(), "A question");
        probe.answer(&dialog, answer);
        assert_eq!(probe.report("outcome"), json!({"ok": expected}));
    }
    assert_eq!(probe.ok(json!(["ui.timed-confirm", "Nobody answers", 20])), false);
}

#[test]
fn slots_reach_an_rpc_client() {
    let world = chatty();
    let mut probe = Probe::start(&world, &[]);
    probe.ok(json!([
        "in-turn",
        ["ui.status", "busy"],
        ["ui.widget-below", "line"],
        ["ui.title", "Title"],
        ["ui.warn", "Careful"]
    ]));
    assert_eq!(probe.wait_for_ui("setStatus")["statusText"], "busy");
    assert_eq!(probe.wait_for_ui("setWidget")["widgetLines"], json!(["line"]));
    assert_eq!(probe.wait_for_ui("setTitle")["title"], "Title");
    assert_eq!(probe.wait_for_ui("notify")["notifyType"], "warning");
}

#[test]
fn slots_are_drawn_in_their_places_and_cleared() {
    let world = chatty();
    let terminal = open(&world, &["ui"]);
    let slots = ["header", "widget-above", "widget-below", "status"];
    slots.iter().for_each(|slot| run(&terminal, json!([format!("ui.{slot}"), format!("the {slot}")])));
    let screen = terminal
        .wait_until("every slot", |screen| slots.iter().all(|slot| screen.contains(&format!("the {slot}"))));
    assert!(slots.map(|slot| screen.find(&format!("the {slot}"))).is_sorted(), "{screen}");

    run(
        &terminal,
        json!(["in-turn", ["ui.clear-status"], ["ui.clear-widget", "below"], ["ui.footer", "the footer"]]),
    );
    terminal.wait_until_gone("the widget-below");
    terminal.wait_until_gone("the status");
    terminal.wait_for("the footer");
    run(&terminal, json!(["ui.title", "the title"]));
    pi_tests::eventually("the title is set", || terminal.title().contains("the title"));
}

#[test]
fn escape_sequences_from_an_extension_stay_text() {
    let world = chatty();
    let terminal = open(&world, &[]);
    run(&terminal, json!(["ui.widget-above", format!("safe text\x1b]2;taken\x07{}", "wide".repeat(80))]));
    terminal.wait_for("safe text");
    assert_lacks!(terminal.raw(), "\x1b]2;taken");
}

#[test]
fn the_working_message_can_be_changed() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("Slow").stall(&gate)]);
    plan(&world, json!({"events": {"agent_start": ["ui.working", "Pondering deeply"]}}));
    let terminal = open(&world, &[]);
    terminal.submit("Go");
    terminal.wait_for("Pondering deeply");
}

#[test]
fn a_dialog_in_the_terminal_names_its_extension() {
    let world = chatty();
    let terminal = open(&world, &[]);
    run(&terminal, json!(["ui.select", "Pick one"]));
    assert_contains!(terminal.wait_for("green"), "probe");
    terminal.send([key::DOWN, key::ENTER].concat());
    terminal.wait_for(r#"outcome {"ok":1}"#);
}

#[test]
fn panels_and_overlays_take_keys_and_close() {
    let world = chatty();
    let terminal = open(&world, &[]);
    for (view, typed) in [("view.panel", "abc"), ("view.overlay", "xyz")] {
        run(&terminal, json!([view]));
        terminal.wait_for("holds <>");
        terminal.send(typed);
        terminal.send(key::UP);
        terminal.wait_for(&format!("holds <{typed}up>"));
        terminal.send(key::ENTER);
        terminal.wait_for(&format!(r#"outcome {{"ok":"{typed}up"}}"#));
        terminal.wait_until_gone("holds <");
    }
}

#[test]
fn an_editor_of_its_own_sends_prompts() {
    let world = chatty();
    let refused = open(&world, &["steer"]);
    run(&refused, json!(["view.editor"]));
    refused.wait_for("Denied");

    let terminal = open(&world, &["ui", "steer"]);
    run(&terminal, json!(["view.editor"]));
    terminal.wait_for("holds <");
    terminal.submit("typed");
    assert_eq!(world.model().request(0).prompt(), "typed");
}

#[test]
fn the_editor_the_size_the_theme_and_the_keys_can_be_reached() {
    let world = chatty();
    watch(&world, &["resize", "theme_change"]);
    let terminal = open(&world, &["ui"]);
    run(
        &terminal,
        json!(["together", ["ui.size"], ["ui.has-color"], ["ui.expand"], ["ui.keys-of", "app.interrupt"]]),
    );
    terminal.wait_for(r#"[{"ok":[120,50]},{"ok":true},{"ok":true},{"ok":["escape"]}]"#);
    run(&terminal, json!(["in-turn", ["ui.status", "mine"], ["ui.set-theme", "light"], ["ui.themes"]]));
    terminal.wait_for("probe theme_change");
    terminal.wait_for(r#""dark""#);
    run(&terminal, json!(["ui.footer-data"]));
    terminal.wait_for(r#":"mine"}"#);
    terminal.resize(110, 40);
    terminal.wait_for(r#"probe resize {"width":110,"height":40}"#);
    run(
        &terminal,
        json!(["in-turn", ["ui.set-editor-text", "a draft"], ["ui.paste", " too"], ["sleep", 200]]),
    );
    terminal.wait_for("a draft too");
    terminal.send("\x1b\x10");
    terminal.wait_for("probe shortcut true");
}

#[test]
fn a_commands_arguments_are_completed() {
    let world = chatty();
    let terminal = open(&world, &[]);
    terminal.send("/probe be");
    terminal.wait_for("beta-choice");
    terminal.wait_until_gone("alpha-choice");
}

#[test]
fn its_own_rows_are_drawn_by_its_renderers() {
    let step = json!(["in-turn", ["session.append", 7], ["steer.send", "a note"], ["echo", 42]]);
    let world = replying(call(step));
    let renderers =
        json!([["call", "probe"], ["result", "probe"], ["message", "probe-note"], ["entry", "probe"]]);
    plan(&world, json!({"renderers": renderers}));
    let terminal = open(&world, &["steer"]);
    terminal.submit("Go");
    for row in ["call of probe", "result 42", "message a note", "entry 7"] {
        terminal.wait_for(&format!("drawn {row}"));
    }
}

#[test]
fn drawing_another_tools_rows_needs_ui() {
    for (allowed, shown) in
        [(&["conversation"][..], "--allow ui"), (&["conversation", "ui"], "drawn call of bash")]
    {
        let world = replying(bash("true"));
        plan(&world, json!({"renderers": [["call", "bash"]]}));
        let terminal = open(&world, allowed);
        terminal.submit("Go");
        assert_eq!(terminal.wait_for(shown).contains("drawn call"), allowed.contains(&"ui"));
    }
}

#[test]
fn markdown_can_be_changed_before_it_is_drawn() {
    let world = chatty();
    answer_hook(&world, "markdown", json!({"markdown": "Drawn instead"}));
    let terminal = open(&world, &["ui", "conversation"]);
    terminal.submit("Go");
    terminal.wait_for("Drawn instead");
}

#[test]
fn suggestions_and_keys_can_be_hooked() {
    let world = chatty();
    let suggestions = json!({"prefix": "", "items": [{"value": "#12", "label": "Issue twelve"}]});
    plan(
        &world,
        json!({"hooks": {"autocomplete": ["echo", suggestions], "terminal_input": ["echo", {"data": "Z"}]}}),
    );
    let terminal = open(&world, &["ui"]);
    // Keys go straight to pi until the extension has started, and whenever it is slow to answer.
    pi_tests::eventually("a key is replaced", || {
        terminal.send("a");
        terminal.text().contains("ZZZ")
    });
    terminal.wait_for("Issue twelve");
}

#[test]
fn rows_are_drawn_again_on_request() {
    let world = replying(call(json!(["echo", 1])));
    plan(&world, json!({"renderers": [["count", "probe"]]}));
    let terminal = open(&world, &[]);
    terminal.submit("Go");
    terminal.wait_for("Done.");
    terminal.wait_for("drawn count 0");
    run(&terminal, json!(["in-turn", ["count"], ["ui.redraw"]]));
    terminal.wait_for("drawn count 1");
}

#[test]
fn an_overlay_can_be_hidden() {
    let world = chatty();
    let terminal = open(&world, &[]);
    run(&terminal, json!(["view.hidden", "now you see it"]));
    terminal.wait_for("now you see it");
    terminal.send("a");
    terminal.wait_until_gone("now you see it");
}

#[test]
fn an_editor_of_its_own_shares_its_text_and_passes_keys_on() {
    let world = chatty();
    let mut terminal = open(&world, &["ui"]);
    run(&terminal, json!(["view.editor"]));
    terminal.wait_for("holds <>");
    terminal.send("ab");
    // The text reaches pi's own editor with the next frame.
    pi_tests::eventually("pi has the text", || {
        terminal.send(key::TAB);
        terminal.text().contains(r#"probe editor "ab""#)
    });

    terminal = open(&world, &["ui"]);
    run(&terminal, json!(["view.editor"]));
    terminal.wait_for("holds <>");
    terminal.send(key::ctrl('d'));
    assert_eq!(terminal.wait_for_exit(), Some(0));
}

#[test]
fn a_terminal_that_asks_is_told_what_each_dialog_waits_for() {
    let world = crate::probe::replying(pi_tests::Reply::call("raw_wait", json!({"blockedKind": "auth"})));
    let terminal = world.pi(["--offline"]).extension(pi_tests::component("probe-raw")).terminal();
    let wait_for_report = |report: &str| {
        pi_tests::eventually(report, || terminal.raw().contains(&format!("\x1b]7501;{report}\x1b\\")));
    };
    wait_for_report("?");
    terminal.send("\x1b]7501;?\x1b\\");
    wait_for_report("state=idle:app=pi");
    terminal.submit("Go");
    // The messages are the titles, "First" and "Second".
    wait_for_report("state=blocked:app=pi:kind=auth:msg=Rmlyc3Q=");
    terminal.submit("one");
    wait_for_report("state=blocked:app=pi:kind=question:msg=U2Vjb25k");
    terminal.submit("two");
    wait_for_report("state=done:app=pi");
}
