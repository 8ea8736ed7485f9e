//! Examples that keep something in the session, or compact it.

use super::*;

#[test]
fn todo_keeps_its_list_over_a_resume() {
    let todo = |arguments| Reply::call("todo", arguments);
    let play = example("todo.ts").replying(move || {
        [
            todo(json!({"action": "add", "text": "Buy milk"})),
            Reply::text("Added."),
            todo(json!({"action": "list"})),
            Reply::text("Done."),
        ]
    });
    play.shows("[ ] #1: Buy milk", |world, pi| {
        tool_results(world, pi.clone());
        tool_results(world, pi.arg("--continue"))
    });
}

#[test]
fn session_name_lasts_over_a_resume() {
    example("session-name.ts").shows("Session: Trip", |_, pi| {
        let mut first = pi.clone().rpc();
        first.prompt("Go");
        notice(&mut first, "/session-name Trip", "named");
        first.close().success();
        json!(notice(&mut pi.arg("--continue").rpc(), "/session-name", "Session"))
    });
}

#[test]
fn bookmark_labels_the_last_reply() {
    example("bookmark.ts").shows("Removed bookmark: here", |_, pi| {
        let mut rpc = pi.rpc();
        rpc.prompt("Go");
        json!([notice(&mut rpc, "/bookmark here", "Bookmarked"), notice(&mut rpc, "/unbookmark", "Removed")])
    });
}

fn compactions(world: &World) -> Value {
    let entries = world.session_entries();
    let compactions = entries.iter().filter(|entry| entry["type"] == "compaction");
    compactions
        .map(|entry| {
            json!([entry["summary"].as_str().unwrap().contains("The gist"), entry["fromHook"] == true])
        })
        .collect()
}

/// Two turns, of which the first is old enough to be summarised.
fn with_history(world: &World, pi: Pi) -> Rpc {
    world.settings(json!({"compaction": {"keepRecentTokens": 20}}));
    let mut rpc = pi.rpc();
    rpc.prompt("First question");
    rpc.prompt(&"Second question. ".repeat(10));
    rpc
}

fn two_answers_and_a_summary() -> [Reply; 3] {
    [Reply::text("First answer"), Reply::text("Yes"), Reply::text("The gist")]
}

#[test]
fn custom_compaction_summarises_with_another_model() {
    example("custom-compaction.ts").replying(two_answers_and_a_summary).shows(
        "[User]: First question",
        |world, pi| {
            let mut google = world.model().provider();
            google["models"] = json!([{"id": "gemini-2.5-flash", "api": "openai-completions"}]);
            let providers = json!({Model::PROVIDER: world.model().provider(), "google": google});
            world.write_json("~/.pi/agent/models.json", json!({"providers": providers}));
            with_history(world, pi).call(json!({"type": "compact"}));
            let request = world.model().last();
            json!([request.model(), request.prompt(), compactions(world)])
        },
    );
}

#[test]
fn trigger_compact_compacts_on_command() {
    example("trigger-compact.ts").replying(two_answers_and_a_summary).shows("[[true,false]]", |world, pi| {
        notice(&mut with_history(world, pi), "/trigger-compact", "Compaction completed");
        compactions(world)
    });
}
