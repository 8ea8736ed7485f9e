//! Planning, chains and delivery, on a fake host whose children answer at once.

use pi_sdk::prelude::*;
use pi_sdk::testing::FakeHost;

/// Each child answers with its task in angle brackets, and fails if that says so.
fn host() -> FakeHost {
    let host = FakeHost::new(|pi| {
        crate::setup(pi);
        for name in ["read", "grep", "find", "ls", "bash", "edit", "write"] {
            pi.tool(name, async |_: NoArguments| Ok(""));
        }
    });
    host.on_prompt(|task| if task.contains("fail") { bail!("overloaded") } else { Ok(format!("<{task}>")) });
    let model = |provider: &str, id: &str| model::Model {
        provider: provider.into(),
        id: id.into(),
        ..Default::default()
    };
    host.scene().models =
        vec![model("a", "small"), model("a", "large"), model("b", "large"), model("b", "q:8b")];
    host
}

fn blocking(host: &FakeHost, mut request: Value) -> Result<ToolOutput> {
    request["async"] = false.into();
    host.call_tool("subagent", request)
}

fn spawned(host: &FakeHost) -> Vec<agent::Options> {
    let scene = host.scene();
    let options = scene.actions.iter().filter_map(|action| action.strip_prefix("spawn "));
    options.map(|json| pi_sdk::serde_json::from_str(json).unwrap()).collect()
}

fn statuses(output: &ToolOutput) -> Vec<&str> {
    let children = output.details.as_ref().and_then(|details| details["children"].as_array());
    children.into_iter().flatten().filter_map(|child| child["status"].as_str()).collect()
}

#[test]
fn one_failure_does_not_lose_the_other_results() -> Result<()> {
    let tasks = ["one {task}", "fail", "three"].map(|task| json!({"agent": "reviewer", "task": task}));
    let output = blocking(&host(), json!({"tasks": tasks}))?;
    assert_eq!((statuses(&output), output.is_error), (vec!["done", "failed", "done"], false));
    for part in ["<one {task}>", "Reason: overloaded", "<three>"] {
        assert!(output.text().contains(part), "{}", output.text());
    }
    Ok(())
}

#[test]
fn a_chain_expands_each_name_once_and_stops_at_a_failure() -> Result<()> {
    let chain = json!([
        {"agent": "worker", "as": "first"},
        {"parallel": [{"agent": "coder"}, {"agent": "reviewer", "task": "{x} {outputs.first}"}]},
        {"agent": "worker", "task": "fail"},
        {"agent": "worker"},
    ]);
    let output = blocking(&host(), json!({"task": "{previous}!", "chain": chain}))?;
    assert_eq!(
        (statuses(&output), output.is_error),
        (vec!["done", "done", "done", "failed", "skipped"], true)
    );
    for part in ["\n<{previous}!>\n", "\n<<{previous}!>>\n", "\n<{x} <{previous}!>>\n"] {
        assert!(output.text().contains(part), "{}", output.text());
    }
    Ok(())
}

#[test]
fn a_background_result_arrives_once() -> Result<()> {
    let host = host();
    let started = host.call_tool("subagent", json!({"agent": "worker", "task": "x"}))?;
    let id = &started.details.as_ref().context("details")?["runId"];
    assert!(!host.call_tool("bg_wait", json!({"id": id}))?.text().contains("<x>"));
    blocking(&host, json!({"agent": "worker", "task": "y"}))?;
    let sent: Vec<_> = host.scene().sent.iter().map(Message::text).collect();
    assert!(matches!(&sent[..], [only] if only.ends_with("<x>")), "{sent:?}");
    assert!(host.scene().work.iter().all(|item| !item.running));
    assert!(host.scene().widgets.is_empty());
    Ok(())
}

#[test]
fn bad_requests_are_refused_before_any_child_starts() {
    let host = host();
    let job = json!({"agent": "worker", "task": "x"});
    for (request, expected) in [
        (json!({"agent": "nobody", "task": "x"}), "The agents are: delegate, evidence-auditor"),
        (json!({"agent": "worker"}), "Give each child a `task`"),
        (json!({"agent": "worker", "tasks": [job]}), "exactly one of"),
        (json!({"tasks": vec![&job; 9]}), "At most 8"),
        (json!({"chain": vec![&job; 65]}), "only 64 more"),
        (json!({"chain": [job, {"agent": "worker", "task": "{outputs.plan}"}]}), "`as: plan`"),
        (json!({"tasks": [job, {"agent": "researcher", "task": "x"}]}), "builtin:web-access"),
        (json!({"agent": "worker", "task": "x", "model": "smal"}), "The nearest are: a/small"),
        (json!({"agent": "worker", "task": "x", "model": "large"}), "a/large, b/large"),
        (json!({"agent": "worker", "task": "x", "context": "fork"}), "no conversation to fork"),
        (json!({"agent": "worker", "task": "x", "output": "../x"}), "can't leave"),
        (json!({"workflow": "return 1"}), "Use `tasks` or `chain`"),
    ] {
        let error = blocking(&host, request).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(spawned(&host), []);
}

#[test]
fn the_call_beats_the_override_which_beats_the_file_and_the_default() -> Result<()> {
    let host = host();
    fs::write(".pi/agents/a.md", "---\nname: own\nmodel: q:8b\n---\n")?;
    let settings = json!({"defaultModel": "a/small", "agentOverrides": {"scout": {"model": "b/large", "thinking": "off"}}});
    host.scene().settings.insert("subagents".into(), settings);
    for arguments in
        ["scout[model=a/large:max] x", "scout x", "own x", "oracle x", "delegate[model=inherit] x"]
    {
        host.command("run", arguments)?;
    }
    let chosen = spawned(&host).into_iter().map(|options| json!([options.model, options.thinking_level]));
    assert_eq!(
        Value::from_iter(chosen),
        json!([["a/large", "max"], ["b/large", "off"], ["b/q:8b", null], ["a/small", "high"], [null, null]])
    );
    Ok(())
}

#[test]
fn a_project_agent_replaces_a_built_in_one_once_trusted() -> Result<()> {
    let host = host();
    let file = "\u{feff}---\r\nname: scout\r\ndescription: Use when: lost\r\ntools: [read, ls]\r\ncolour: red\r\n---\r\nOurs.\r\n";
    fs::write(".agents/team/scout.md", file)?;
    for trusted in [false, true] {
        host.scene().info.project_trusted = trusted;
        host.command("run", "scout x")?;
    }
    let [untrusted, trusted] = &spawned(&host)[..] else { bail!("expected two children") };
    assert!(untrusted.system_prompt.as_ref().is_some_and(|prompt| prompt.starts_with("You survey")));
    assert_eq!(trusted.system_prompt.as_deref(), Some("Ours."));
    assert_eq!(json!(trusted.tools), json!(["read", "ls", "contact_supervisor"]));
    Ok(())
}

#[test]
fn packages_bring_agents_and_the_doctor_names_bad_files() -> Result<()> {
    let host = host();
    let package = "~/.pi/agent/npm/node_modules/@team/kit";
    config::write(format!("{package}/package.json"), &json!({"pi": {"subagents": {"agents": ["roles"]}}}))?;
    fs::write(format!("{package}/roles/a.md"), "---\nname: scribe\n---\nWrite.")?;
    fs::write("~/.pi/agent/agents/bad.md", "---\nname: bad\nthinking: hard\n---\n")?;
    fs::write(".agents/skills/scan/SKILL.md", "---\nname: scan\n---\n")?;
    assert_eq!(host.complete("run", "sc")?, ["scout", "scribe"]);
    host.command("subagents-doctor", "")?;
    let report = host.scene().notices.concat();
    assert!(report.contains("agents/bad.md is not a valid agent") && report.contains("line 3"), "{report}");
    Ok(())
}

#[test]
fn a_relative_output_goes_in_the_runs_folder() -> Result<()> {
    let host = host();
    let text = blocking(&host, json!({"agent": "scout", "task": "x"}))?.text();
    let path = text.split_once("Saved in ").context("no file")?.1;
    assert!(path.starts_with("/data/runs/") && path.ends_with("/context.md"), "{path}");
    assert_eq!(fs::read_to_string(path)?, "<x>");
    Ok(())
}

#[test]
fn nesting_ends_at_the_depth_limit() {
    let host = host();
    host.scene().caller = Some(call::ChildAgent { id: "other".into(), name: "other".into(), depth: 2 });
    let error = blocking(&host, json!({"agent": "worker", "task": "x"})).unwrap_err();
    assert!(error.to_string().contains("nest 2 deep"));
}
