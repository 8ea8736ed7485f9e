//! Examples that draw in the terminal. The two programs frame a view differently, so single lines are compared.

use super::*;

/// The line that holds `text`, once there is one.
fn line(terminal: &Terminal, text: &str) -> String {
    let screen = terminal.wait_for(text);
    screen.lines().find(|line| line.contains(text)).unwrap().trim().to_owned()
}

#[test]
fn question_takes_keys_in_its_own_view() {
    let question = json!({"question": "Which drink?", "options": [{"label": "Tea"}, {"label": "Coffee"}]});
    example("question.ts").calling("question", question).shows("2. Coffee", |world, pi| {
        let terminal = started(world, pi);
        terminal.submit("Go");
        let first = line(&terminal, "> 1. Tea");
        terminal.send(key::DOWN);
        let second = line(&terminal, "> 2. Coffee");
        terminal.send(key::ENTER);
        terminal.wait_for("Done.");
        json!([first, second, line(&terminal, "✓ 2. Coffee"), world.model().last().tool_results()])
    });
}

#[test]
fn todo_draws_its_rows_and_its_list() {
    example("todo.ts").calling("todo", json!({"action": "add", "text": "Buy milk"})).shows(
        "0/1",
        |world, pi| {
            let terminal = started(world, pi);
            terminal.submit("Go");
            terminal.wait_for("Done.");
            let row = line(&terminal, "✓ Added");
            terminal.submit("/todos");
            let list = [line(&terminal, "completed"), line(&terminal, "○ #1")];
            terminal.send(key::ESCAPE);
            terminal.wait_until_gone("completed");
            json!([row, list])
        },
    );
}

#[test]
fn message_renderer_draws_a_custom_message() {
    example("message-renderer.ts").shows("[WARN] Low fuel", |world, pi| {
        let terminal = started(world, pi);
        terminal.submit("/status warn Low fuel");
        json!(line(&terminal, "[WARN]"))
    });
}

#[test]
fn entry_renderer_draws_a_custom_entry() {
    example("entry-renderer.ts").shows("[status] On time", |world, pi| {
        let terminal = started(world, pi);
        terminal.submit("/status-card On time");
        json!(line(&terminal, "[status]"))
    });
}

#[test]
fn custom_header_replaces_the_header() {
    example("custom-header.ts")
        .shows("v1.11.0", |world, pi| json!(line(&started(world, pi), "coding agent v")));
}

#[test]
fn custom_footer_counts_the_sessions_tokens() {
    example("custom-footer.ts").replying(|| [Reply::text("Done.").usage(1500, 20)]).shows(
        "↑1.5k ↓20",
        |world, pi| {
            let terminal = started(world, pi);
            terminal.submit("/footer");
            terminal.wait_for("Custom footer enabled");
            terminal.submit("Go");
            json!(line(&terminal, "↑1.5k ↓20 $"))
        },
    );
}

#[test]
fn modal_editor_edits_and_sends_a_prompt() {
    example("modal-editor.ts").shows("[\"Go\"]", |world, pi| {
        let terminal = started(world, pi);
        terminal.wait_for("INSERT");
        terminal.send("xGo");
        terminal.wait_for("xGo");
        terminal.send(key::ESCAPE);
        terminal.wait_for("NORMAL");
        terminal.send("0xi");
        terminal.wait_for("INSERT");
        terminal.send(key::ENTER);
        terminal.wait_for("Done.");
        json!(world.model().last().texts("user"))
    });
}

#[test]
fn qna_asks_the_model_behind_a_loader_and_fills_the_editor() {
    let replies = || [Reply::text("Red or green?"), Reply::text("Q: Which colour?")];
    example("qna.ts").replying(replies).shows("Q: Which colour?", |world, pi| {
        let terminal = started(world, pi);
        terminal.submit("Go");
        terminal.wait_for("Red or green?");
        terminal.submit("/qna");
        json!([line(&terminal, "Q: Which"), world.model().last().prompt()])
    });
}
