//! questions.

use pi_tests::{Reply, Value, World, assert_contains, json, key};

use crate::with;

fn world() -> World {
    let questions = json!([
        {"question": "Which store?", "header": "Storage", "options": [
            {"label": "Postgres", "description": "A server"}, {"label": "SQLite"}]},
        {"question": "Which name?", "options": [{"label": "app"}]},
    ]);
    World::scripted([Reply::call("ask_questions", json!({"questions": questions})), Reply::text("Thanks.")])
}

fn status(world: &World) -> Value {
    let entries = world.session_entries();
    entries.iter().find(|it| it["message"]["role"] == "toolResult").unwrap()["message"]["details"]["status"]
        .clone()
}

#[test]
fn the_form_takes_choices_free_text_and_second_thoughts() {
    let world = world();
    let terminal = with(&world, &["questions"]).arg("Ask me").terminal();
    assert_contains!(terminal.wait_for("Question 1 of 2 · Storage"), "A server");
    terminal.send(key::ENTER);
    terminal.wait_for("Question 2 of 2");
    terminal.send("hj");
    terminal.wait_for("→ SQLite");
    terminal.send([key::ENTER, key::DOWN, key::ENTER, "hjkl é!", key::BACKSPACE, key::ENTER].concat());
    assert_contains!(terminal.wait_for("Review your answers"), "hjkl é");
    terminal.send(key::ENTER);
    terminal.wait_for("Thanks.");
    assert_eq!(
        world.model().last().tool_results(),
        ["Q: Which store?\nA: SQLite\n\nQ: Which name?\nA: hjkl é"]
    );
    assert_eq!(status(&world), "answered");
}

#[test]
fn escape_cancels() {
    let world = world();
    let terminal = with(&world, &["questions"]).arg("Ask me").terminal_sized(30, 12);
    terminal.wait_for("→ Postgres");
    terminal.send(key::ESCAPE);
    terminal.wait_for("Thanks.");
    assert_eq!(status(&world), "cancelled");
}

#[test]
fn rpc_gets_dialogs() {
    let world = world();
    let mut rpc = with(&world, &["questions"]).rpc();
    rpc.submit("Ask me");
    for (method, value) in
        [("select", "Postgres: A server"), ("select", "Write my own answer"), ("input", "mine")]
    {
        let dialog = rpc.wait_for_ui(method);
        rpc.answer(&dialog, json!({"value": value}));
    }
    rpc.wait_for("agent_settled");
    assert_eq!(
        world.model().last().tool_results(),
        ["Q: Which store?\nA: Postgres\n\nQ: Which name?\nA: mine"]
    );
}

#[test]
fn with_no_ui_the_model_is_told_at_once() {
    let world = world();
    with(&world, &["questions"]).args(["-p", "Ask me"]).run().success();
    assert_contains!(world.model().last().tool_results()[0], "Ask them in your reply");
    assert_eq!(status(&world), "unavailable");
}
