//! What `offers.py`, `offers.go` and `offers.c` do: the rest of the contract, through each thin SDK.

use std::fs;

use pi_tests::{Model, Pi, Reply, Value, assert_contains, eventually, json, key, repository};

use crate::{conformance::obedient_model, project::Project};

/// The conformance extension answers the first. The others wait for a provider's cache, and for a move in the tree.
const NOT_SEEN_HERE: [&str; 3] = ["input", "cache_warming_decision", "session_before_tree"];

/// The project has been built with its language's `offers` file.
pub fn check(project: &Project) {
    let model = obedient_model();
    let pi = || project.converse(&model);
    runs_tools_and_guards(pi(), &model);
    draws_and_takes_keys(pi(), project);
    provides_models(&pi, project, &model);

    project.world.write_json(".pi/settings.json", json!({}));
    pi().args(["-p", "Is the project trusted?"]).run().success();
    let log = project.log();
    for hook in hooks_of_the_contract().iter().filter(|hook| !NOT_SEEN_HERE.contains(&hook.as_str())) {
        assert_contains!(log, format!("saw {hook}."));
    }
}

/// The names of the hooks that take and answer JSON.
fn hooks_of_the_contract() -> Vec<String> {
    let contract = fs::read_to_string(repository().join("wit/hooks.wit")).unwrap();
    let names = contract.lines().filter_map(|line| line.split_once(": async func(call: call, event: json)"));
    let names: Vec<_> = names.map(|(name, _)| name.trim().replace('-', "_")).collect();
    assert!(names.len() > NOT_SEEN_HERE.len());
    names
}

fn runs_tools_and_guards(pi: Pi, model: &Model) {
    let mut rpc = pi.arg("--strict").rpc();
    rpc.call(json!({"type": "set_model", "provider": "router", "modelId": "auto"}));
    let mut call = |tool: &str, arguments: Value| {
        let mut events = rpc.prompt(&json!([tool, arguments]).to_string()).into_iter();
        events.find(|event| event["type"] == "tool_execution_end").expect("a result")["result"].take()
    };

    let echoed = call("echo", json!({"txt": "Grüße"}));
    assert_eq!(echoed["content"][0]["text"], "<Grüße>");
    assert_eq!(echoed["details"], json!({"mark": "kept"}));
    let request = model.last();
    assert_eq!((request.model(), &request.body()["mark"]), ("main", &json!(1)));
    assert_contains!(request.system(), "Repeats things");

    assert_contains!(call("bash", json!({"command": "typo"})).to_string(), "fixed");
    call("unheard_of", json!({}));
    let before = model.requests().len();
    assert_contains!(call("bash", json!({"command": "stop"})).to_string(), "Stopped.");
    assert_eq!(model.requests().len(), before + 1, "the run went on");

    let ran = rpc.call(json!({"type": "bash", "command": "anything"}));
    assert_eq!((&ran["output"], &ran["exitCode"]), (&json!("from afar"), &json!(3)));
    for action in ["compact", "clone", "new_session"] {
        rpc.call(json!({"type": action}));
    }
    rpc.close().success();
}

fn draws_and_takes_keys(pi: Pi, project: &Project) {
    let terminal = pi.arg(json!(["echo", {"txt": "hi"}]).to_string()).terminal();
    terminal.wait_for("drew kept wide=1");
    terminal.wait_for("Done.");
    terminal.send("\x1bm");
    terminal.wait_for("Pressed.");

    terminal.send("/paint cr");
    assert_contains!(terminal.wait_for("crimson"), "A red");
    terminal.send(key::TAB);
    terminal.wait_for("/paint crimson");
    terminal.send(key::ENTER);
    let settings = || project.world.read_json("~/.pi/agent/settings.json");
    eventually("the setting is saved", || settings()["painted"] == "crimson");
    terminal.send("word");
    eventually("the screen's hooks have run", || {
        let log = project.log();
        log.contains("saw autocomplete.") && log.contains("saw markdown.")
    });
}

fn provides_models(pi: &dyn Fn() -> Pi, project: &Project, model: &Model) {
    assert_eq!(pi().args(["-p", "Who?", "--model", "parrot/polly"]).run().success().stdout, "I am polly.\n");
    assert_contains!(pi().arg("--list-models").run().success().stdout, "kea");

    let shop = Model::scripted([Reply::text("Welcome.")]);
    let net = format!("net:{}", shop.server().url());
    let with_shop = || pi().args(["--shop", &shop.base_url(), "--allow", &net]);
    let terminal = with_shop().arg("Hello").terminal();
    terminal.wait_for("Done.");
    assert_eq!(model.last().prompt(), "Hello");
    terminal.submit("/login shop");
    terminal.wait_for("Shop account");
    terminal.send(key::ENTER);
    let (world, auth) = (&project.world, "~/.pi/agent/auth.json");
    eventually("the login is saved", || world.exists(auth) && world.read(auth).contains("token"));
    drop(terminal);

    assert_eq!(with_shop().args(["-p", "Go", "--model", "shop/main"]).run().success().stdout, "Welcome.\n");
    assert_eq!(shop.last().http.header("authorization"), Some("Bearer token-fresh"));
}
