//! subagents, with a scripted model playing both the parent and its children.

use pi_tests::{
    ChatRequest, Gate, GitRepo, Reply, Value, World, assert_contains, assert_lacks, eventually, json,
};

use crate::{bash, is_child, pi_with};

const SUBAGENTS: &[&str] = &["subagents"];

/// A parent that makes one call of `subagent` and then says "Done.", with children that `child` plays.
fn delegating(request: Value, child: impl Fn(&ChatRequest) -> Reply + Send + Sync + 'static) -> World {
    World::answering(move |chat| match chat.tool_results().len() {
        _ if is_child(chat) => child(chat),
        0 => Reply::call("subagent", request.clone()),
        _ => Reply::text("Done."),
    })
}

fn run(world: &World) -> String {
    pi_with(world, SUBAGENTS, &["-p", "Delegate"]).run().success();
    world.model().last().tool_results().concat()
}

fn run_id(text: &str) -> &str {
    &text.split_once("Run ").expect("a run's id").1[..8]
}

#[test]
fn a_plain_run_costs_only_the_childs_own_request() {
    let request = json!({"agent": "reviewer", "task": "Look", "async": false, "model": "other"});
    let world = delegating(request, |_| Reply::text("Looks fine."));
    assert_contains!(run(&world), "done\n\nLooks fine.");
    let [parent, child, _] = &world.model().requests()[..] else { panic!("expected three requests") };
    assert!(parent.tool("subagent_diff").is_none());
    assert_eq!((child.model(), child.prompt().as_str()), ("other", "Look"));
    assert_contains!(child.system(), "You review work");
    let mut tools = child.tool_names();
    tools.sort_unstable();
    assert_eq!(tools, ["contact_supervisor", "find", "grep", "ls", "read", "subagent_diff"]);
}

#[test]
fn of_three_reviewers_at_once_one_may_fail() {
    let tasks = ["a", "b", "c"].map(|task| json!({"agent": "reviewer", "task": task}));
    let gate = Gate::new();
    let held = gate.clone();
    let world =
        delegating(json!({"tasks": tasks, "async": false}), move |chat| match chat.prompt().as_str() {
            "b" => Reply::error(400, "no such model"),
            task => Reply::text(format!("Report {task}")).stall(&held),
        });
    let mut pi = pi_with(&world, SUBAGENTS, &["-p", "Review"]).spawn();
    pi.close_stdin();
    gate.wait_for_arrivals(2);
    gate.open();
    pi.wait().success();
    let result = world.model().last().tool_results().concat();
    let places = ["Report a", "no such model", "Report c"].map(|part| result.find(part).expect(&result));
    assert!(places.is_sorted());
}

#[test]
fn print_mode_waits_for_a_background_result_which_arrives_once() {
    let world = delegating(json!({"agent": "worker", "task": "Work"}), |_| Reply::text("The result."));
    assert_contains!(run(&world), "in the background");
    assert_eq!(world.model().last().body().to_string().matches("The result.").count(), 1);
}

#[test]
fn a_fork_sees_the_conversation_and_its_tokens_count() {
    let request = json!({"agent": "oracle", "task": "Advise", "async": false});
    let world = delegating(request, |_| Reply::text("Advice.").usage(70_000, 1));
    let mut rpc = pi_with(&world, SUBAGENTS, &[]).rpc();
    rpc.prompt("The plan is blue");
    assert_eq!(world.model().request(1).texts("user"), ["The plan is blue", "Advise"]);
    let stats = rpc.call(json!({"type": "get_session_stats"}));
    assert!(stats["tokens"]["input"].as_u64().unwrap() >= 70_000, "{stats}");
}

#[test]
fn an_abort_stops_a_blocking_run_and_leaves_a_background_one() {
    let (blocking, background) = (Gate::new(), Gate::new());
    let gates = [blocking.clone(), background.clone()];
    let world = World::answering(move |chat| match (chat.prompt().as_str(), chat.tool_results().len()) {
        ("near", _) => Reply::text("Near result").stall(&gates[0]),
        ("far", _) => Reply::text("Far result").stall(&gates[1]),
        (_, 0) => Reply::call("subagent", json!({"agent": "worker", "task": "far"}))
            .and_call("subagent", json!({"agent": "worker", "task": "near", "async": false})),
        _ => Reply::text("Done."),
    });
    let mut rpc = pi_with(&world, SUBAGENTS, &[]).rpc();
    rpc.submit("Go");
    blocking.wait_until_reached();
    background.wait_until_reached();
    rpc.call(json!({"type": "abort"}));
    blocking.wait_until_abandoned();
    background.open();
    eventually("the background result", || world.model().last().prompt().contains("Far result"));
}

#[test]
fn a_timeout_returns_the_reason_and_the_last_output() {
    let gate = Gate::new();
    let request = json!({"agent": "worker", "task": "Work", "async": false, "timeoutMs": 5000});
    let world = delegating(request, move |chat| match chat.tool_results().len() {
        0 => Reply::text("Halfway.").and_call("ls", json!({})),
        _ => Reply::text("").stall(&gate),
    });
    assert_contains!(run(&world), "Reason: timed out after 5s\n\nLast output:\nHalfway.");
}

#[test]
fn a_question_releases_a_blocked_parent() {
    let world = World::answering(|chat| match (is_child(chat), chat.tool_results().len()) {
        (true, 0) => {
            Reply::call("contact_supervisor", json!({"reason": "need_decision", "message": "Colour?"}))
        }
        (true, _) => Reply::text(format!("Painted it {}", chat.tool_results()[0])),
        (false, 0) => Reply::call("subagent", json!({"agent": "worker", "task": "Paint", "async": false})),
        (false, 1) => Reply::call("subagent_supervisor", json!({"action": "reply", "message": "blue"})),
        (false, 2) => Reply::call("bg_wait", json!({})),
        (false, _) => Reply::text("Done."),
    });
    assert_contains!(run(&world), "Painted it blue");
    let conversation = world.model().last().body().to_string();
    assert_contains!(conversation, "asks: Colour?");
    assert_eq!(conversation.matches("Painted it blue").count(), 1);
}

#[test]
fn a_child_is_resumed_after_a_restart() {
    let world = World::answering(|chat| match (chat.prompt().as_str(), chat.tool_results().len()) {
        (task, _) if is_child(chat) => Reply::text(format!("Did {task}")),
        (_, 0) => Reply::call("subagent", json!({"agent": "worker", "task": "one"})),
        ("Again", 1) => {
            let id = run_id(&chat.tool_results()[0])[..4].to_owned();
            Reply::call("subagent", json!({"action": "resume", "id": id, "message": "two", "async": false}))
        }
        _ => Reply::text("Done."),
    });
    run(&world);
    pi_with(&world, SUBAGENTS, &["-c", "-p", "Again"]).run().success();
    assert_contains!(world.model().last().tool_results()[1], "Did two");
    assert_eq!(world.model().requests().into_iter().rfind(is_child).unwrap().texts("user"), ["one", "two"]);
}

#[test]
fn children_nest_two_deep() {
    let request = json!({"agent": "lead", "task": "Pass it on", "async": false});
    let again = request.clone();
    let world = delegating(request, move |chat| match chat.last_result() {
        None => Reply::call("subagent", again.clone()),
        Some(result) => Reply::text(result),
    });
    world.write("~/.pi/agent/agents/lead.md", "---\nname: lead\ntools: subagent\n---\nYou lead.");
    let result = run(&world);
    assert_contains!(result, "may nest 2 deep");
    assert_eq!(result.matches("## lead").count(), 2);
}

#[test]
fn a_projects_agent_counts_only_once_it_is_trusted() {
    let world = World::scripted([]);
    world.write(".agents/scout.md", "---\nname: scout\ndescription: From the project\n---\nOurs.");
    let list =
        |flags: &[&str]| pi_with(&world, SUBAGENTS, flags).args(["-p", "/subagents"]).run().success().stdout;
    assert_lacks!(list(&[]), "From the project");
    assert_contains!(list(&["--approve"]), "scout: From the project");
}

#[test]
fn a_worktree_comes_back_as_a_patch() {
    let request = json!({"agent": "worker", "task": "Edit", "async": false, "worktree": true});
    let world = delegating(request, |chat| match chat.tool_results().len() {
        0 => bash("echo new > a.txt; echo added > b.txt"),
        _ => Reply::text("Edited."),
    });
    let repository = GitRepo::at(&world, world.project());
    repository.commit([("a.txt", "old\n")]);
    let result = run(&world);
    assert_eq!(world.read("a.txt"), "old\n");
    assert_eq!(repository.git(["worktree", "list"]).lines().count(), 1);
    repository.git(["apply", result.split_once("`git apply` ").expect(&result).1]);
    assert_eq!([world.read("a.txt"), world.read("b.txt")], ["new\n", "added\n"]);
    assert_contains!(run(&world), "Commit or stash");
}

#[test]
fn the_reviewer_sees_the_diff() {
    let world = delegating(json!({"agent": "reviewer", "task": "Look", "async": false}), |chat| {
        chat.last_result().map_or_else(|| Reply::call("subagent_diff", json!({})), Reply::text)
    });
    GitRepo::at(&world, world.project()).commit([("a.txt", "old\n")]);
    world.write("a.txt", "new\n");
    assert_contains!(run(&world), "-old\n+new");
}

#[test]
fn the_fleet_view_reads_steers_and_stops() {
    let (first, second) = (Gate::new(), Gate::new());
    let gates = [first.clone(), second.clone()];
    let world = World::answering(move |chat| match chat.tool_results().len() {
        0 => Reply::text("Starting out.").and_call("ls", json!({})).stall(&gates[0]),
        _ => Reply::text("").stall(&gates[1]),
    });
    let terminal = pi_with(&world, SUBAGENTS, &[]).terminal();
    terminal.wait_for("scripted/main");
    terminal.submit("/run worker Paint the shed --bg");
    terminal.wait_for("Subagents: 1 active");
    first.wait_until_reached();
    terminal.submit("/subagents-fleet");
    terminal.wait_for("> Paint the shed");
    terminal.send("sUse blue\r");
    terminal.wait_for("Sent.");
    first.open();
    second.wait_until_reached();
    assert_eq!(world.model().last().prompt(), "Use blue");
    terminal.wait_for("Starting out.");
    terminal.send("Dy");
    second.wait_until_abandoned();
    terminal.wait_until_gone("Subagents: 1 active");
}

#[test]
fn run_shows_its_result_and_starts_no_turn() {
    let world = World::scripted([Reply::text("Three files matter.")]);
    let terminal = pi_with(&world, SUBAGENTS, &[]).terminal();
    terminal.wait_for("scripted/main");
    terminal.submit("/run scout[model=other] Map it");
    terminal.wait_for("Three files matter.");
    assert_eq!(world.model().requests().iter().map(ChatRequest::model).collect::<Vec<_>>(), ["other"]);
}

#[test]
fn a_childs_cost_counts_toward_the_spending_limit() {
    let request = json!({"agent": "reviewer", "task": "Look", "async": false});
    let world = delegating(request, |_| Reply::text("Looks fine.").usage(10, 1_000_000));
    world.settings(json!({"compaction": {"enabled": false}}));
    let output = pi_with(&world, SUBAGENTS, &["-p", "Delegate", "--max-cost", "1"]).run().exits_with(1);
    assert_contains!(output.stderr, "spending limit");
    assert_eq!(world.model().requests().len(), 2);
}
