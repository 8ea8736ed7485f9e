//! `llama-cpp`, with a real `llama-server`, and with a stand-in where the requests matter.
//!
//! Every test names its servers, so that nothing is sent to the default port.

use std::sync::{Arc, atomic::AtomicBool, atomic::Ordering};

use pi_tests::{
    Reply, Response, Running, Server, Value, World, assert_contains, eventually, json, key, reserved_port,
};

use crate::{begin, choose, install, type_in};

const SHORT_PROMPT: [&str; 3] = ["--no-tools", "--system-prompt", "Be brief."];

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run the tests with cargo xtask test"))
}

fn world_with(settings: Value) -> World {
    let world = World::scripted([]);
    install(&world, "llama-cpp");
    let mut patient = json!({"serverTimeout": 60_000, "pollingTimeout": 120_000});
    patient.as_object_mut().expect("settings").extend(settings.as_object().cloned().expect("settings"));
    world.settings(json!({"llamaSettings": patient}));
    world
}

fn llama_server(world: &World, port: u16, arguments: &[&str]) -> Running {
    let usual = [
        "--host",
        "127.0.0.1",
        "--threads",
        "1",
        "--ctx-size",
        "1024",
        "--parallel",
        "1",
        "--no-warmup",
        "--offline",
    ];
    let program = world.program(variable("PI_TEST_LLAMA_SERVER"));
    let server = program.args(usual).args(["--port", &port.to_string()]).args(arguments).spawn();
    eventually("llama-server to be healthy", || {
        use std::io::{Read, Write};
        let mut answer = String::new();
        let asked = std::net::TcpStream::connect(("127.0.0.1", port)).and_then(|mut stream| {
            stream.write_all(b"GET /health HTTP/1.0\r\n\r\n")?;
            stream.read_to_string(&mut answer)
        });
        asked.is_ok() && answer.contains(" 200 ")
    });
    server
}

fn local(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

#[test]
fn a_real_server_with_a_key_answers_a_prompt() {
    let port = reserved_port();
    let world = world_with(json!({"servers": [{"url": local(port), "overrides": {"": {"maxTokens": 4}}}]}));
    let _server = llama_server(
        &world,
        port,
        &["--model", &variable("PI_TEST_LLAMA_MODEL"), "--alias", "smol", "--api-key", "sesame"],
    );
    let provider = format!("llama-server={}", local(port));
    world.write_json("~/.pi/agent/auth.json", json!({&provider: {"type": "api_key", "key": "sesame"}}));
    let info = world.pi(["-p", "/llama info"]).run().success().stdout;
    assert_contains!(info, "smol (loaded)");
    assert_contains!(info, "context: 1024 tokens");

    let mut rpc =
        world.pi(["--provider", &provider, "--model", "smol", "--thinking", "off"]).args(SHORT_PROMPT).rpc();
    let events = rpc.prompt("Say hello.");
    let reply = &events.iter().rfind(|event| event["type"] == "message_end").expect("a reply")["message"];
    assert!(reply["content"][0]["text"].as_str().is_some_and(|text| !text.is_empty()), "{reply}");
}

#[test]
fn a_real_router_loads_switches_and_unloads() {
    let port = reserved_port();
    let world = world_with(json!({"servers": [{"url": local(port), "id": "desk", "name": "Desk"}]}));
    let other = world.write("~/models/other.gguf", "");
    std::os::unix::fs::symlink(variable("PI_TEST_LLAMA_MODEL"), other.with_file_name("smol.gguf")).unwrap();
    let _server = llama_server(
        &world,
        port,
        &["--models-dir", &world.path("~/models").to_string_lossy(), "--no-models-autoload"],
    );
    let list = || world.pi(["-p", "/models"]).run().success().stdout;
    assert_eq!(list(), "other (unloaded) on Desk\nsmol (unloaded) on Desk\n");

    let mut rpc = world.pi([""; 0]).rpc();
    begin(&mut rpc, "/models");
    choose(&mut rpc, "smol");
    choose(&mut rpc, "Load and switch");
    rpc.wait_for_notice("Switched to smol.");
    let model = &rpc.call(json!({"type": "get_state"}))["model"];
    assert_eq!(
        [&model["provider"], &model["id"], &model["contextWindow"]],
        [&json!("desk"), &json!("smol"), &json!(1024)]
    );
    assert_eq!(list(), "other (unloaded) on Desk\nsmol (loaded) on Desk\n");
    begin(&mut rpc, "/models unload");
    rpc.wait_for_notice("Unloaded smol.");
    assert_contains!(list(), "smol (unloaded)");
}

/// A router with two models, of which `qwen-big` can be loaded.
fn stand_in() -> Server {
    let is_loaded = Arc::new(AtomicBool::new(false));
    Server::start(move |request| match request.path.as_str() {
        "/props" => Response::json(json!({"role": "router"})),
        "/v1/models" => {
            let value = if is_loaded.load(Ordering::SeqCst) { "loaded" } else { "unloaded" };
            Response::json(json!({"data": [
                {"id": "qwen-big", "status": {"value": value, "args": ["--ctx-size", "65536"]}},
                {"id": "eye", "status": {"value": "sleeping"}, "architecture": {"input_modalities": ["text", "image"]}},
            ]}))
        }
        "/models/load" => {
            is_loaded.store(true, Ordering::SeqCst);
            Response::json(json!({"success": true}))
        }
        "/v1/chat/completions" => Reply::text("Hello.").into(),
        _ => Response::status(404),
    })
}

fn paths(server: &Server) -> Vec<String> {
    server.requests().into_iter().map(|request| request.path).collect()
}

#[test]
fn thinking_levels_set_the_budget_and_a_known_model_costs_no_other_request() {
    let server = stand_in();
    let world = world_with(json!({"servers": [{"url": server.url(), "id": "desk"}]}));
    world.pi(["--list-models"]).run().success();
    let before = server.requests().len();
    let budgets = [
        ("off", json!(null)),
        ("low", json!(2048)),
        ("high", json!(16384)),
        ("xhigh", json!(32768)),
        ("max", json!(-1)),
    ];
    for (level, budget) in &budgets {
        world.pi(["--model", "desk/qwen-big", "--thinking", level, "-p", "hi"]).run().success();
        let body = server.requests().last().expect("a request").json();
        assert_eq!(&body["thinking_budget_tokens"], budget, "{level}");
        assert_eq!(body["chat_template_kwargs"], json!({"enable_thinking": *level != "off"}));
    }
    assert_eq!(paths(&server)[before..], ["/v1/chat/completions"; 5]);
}

#[test]
fn a_dead_server_hides_no_other_and_keeps_its_models() {
    let (alive, unused) = (stand_in(), stand_in());
    let dead = Arc::new(AtomicBool::new(false));
    let is_dead = dead.clone();
    let flaky = Server::start(move |_| match is_dead.load(Ordering::SeqCst) {
        true => Response::status(200).cut(),
        false => Response::json(json!({"data": [{"id": "kept"}]})),
    });
    let mut world = world_with(json!({"servers": [{"url": unused.url()}]}));
    world.set_env("LLAMA_SERVER_URL", format!("{}; {}/", flaky.url(), alive.url()));
    world.pi(["--list-models"]).run().success();
    dead.store(true, Ordering::SeqCst);
    assert_contains!(world.pi(["--list-models"]).run().success().stdout, "kept");
    let listed = world.pi(["-p", "/models"]).run().success();
    assert_contains!(listed.stdout, "eye (sleeping)");
    assert_contains!(listed.stderr, flaky.url());
    assert_eq!(paths(&unused), [""; 0], "the variable comes before the settings");
}

#[test]
fn a_load_that_fails_or_never_ends_is_reported() {
    for (status, action, report) in [
        (json!({"value": "unloaded", "failed": true}), "Retry", "stuck failed to load"),
        (json!({"value": "loading"}), "Switch", "raise pollingTimeout"),
    ] {
        // One document serves as the properties, the list and the answer to a load.
        let answer = json!({"role": "router", "data": [{"id": "stuck", "status": status}]});
        let server = Server::start(move |_| Response::json(answer.clone()));
        let limit = if action == "Retry" { 120_000 } else { 100 };
        let world = world_with(json!({"servers": [{"url": server.url()}], "pollingTimeout": limit}));
        let mut rpc = world.pi([""; 0]).rpc();
        begin(&mut rpc, "/models");
        choose(&mut rpc, "stuck");
        choose(&mut rpc, action);
        assert_contains!(rpc.wait_for("extension_error").to_string(), report);
    }
}

#[test]
fn the_longest_prefix_overrides_and_a_message_can_load_its_model() {
    let server = stand_in();
    let overrides = json!({"q": {"contextSize": 1}, "qwen": {"contextSize": 9000}});
    let servers = json!([{"url": server.url(), "id": "desk", "overrides": overrides}]);
    let world = world_with(json!({"servers": servers, "autoloadOnMessage": true, "sortBy": "desc"}));
    let info = world.pi(["-p", "/models info"]).run().success().stdout;
    assert!(info.starts_with("qwen-big (unloaded)"), "{info}");
    assert_contains!(info, "context: 9000 tokens");
    assert_contains!(info, "input: text, image");
    world.pi(["--model", "desk/qwen-big", "-p", "hi"]).run().success();
    let posts: Vec<_> =
        server.requests().into_iter().filter(|it| it.method == "POST").map(|it| it.path).collect();
    assert_eq!(posts, ["/models/load", "/v1/chat/completions"]);
}

#[test]
fn picking_a_model_loads_it_and_the_editors_save() {
    let server = stand_in();
    let world = world_with(json!({"servers": [{"url": server.url(), "id": "desk"}], "mine": 1}));
    world.pi(["--list-models"]).run().success();
    let mut rpc = world.pi([""; 0]).rpc();
    rpc.call(json!({"type": "set_model", "provider": "desk", "modelId": "qwen-big"}));
    eventually("the load", || paths(&server).contains(&"/models/load".to_owned()));

    begin(&mut rpc, "/models settings");
    choose(&mut rpc, "pollingTimeout");
    type_in(&mut rpc, "90000");
    rpc.wait_for_notice("Saved");
    begin(&mut rpc, "/models overrides");
    choose(&mut rpc, "http");
    let editor = rpc.wait_for_ui("editor");
    rpc.answer(&editor, json!({"value": r#"{"eye": {"reasoning": false}}"#}));
    rpc.wait_for_notice("Saved");
    begin(&mut rpc, "/models servers");
    choose(&mut rpc, "Add");
    type_in(&mut rpc, &format!("{}/second", server.url()));
    type_in(&mut rpc, "Second");
    rpc.wait_for_notice("Saved");
    let servers = json!([
        {"url": server.url(), "id": "desk", "overrides": {"eye": {"reasoning": false}}},
        {"url": format!("{}/second", server.url()), "name": "Second"},
    ]);
    let saved = json!({"serverTimeout": 60_000, "servers": servers, "mine": 1, "pollingTimeout": 90_000});
    assert_eq!(world.read_json("~/.pi/agent/settings.json")["llamaSettings"], saved);
}

#[test]
fn the_list_switches_model_in_a_terminal() {
    let server = stand_in();
    let world = world_with(json!({"servers": [{"url": server.url(), "name": "Desk"}]}));
    let terminal = world.pi([""; 0]).terminal();
    terminal.wait_for("main");
    terminal.submit("/llama");
    terminal.wait_for("qwen-big (unloaded) on Desk");
    terminal.send(key::ENTER);
    terminal.wait_for("Info");
    terminal.send(key::ENTER);
    terminal.wait_for("Switched to eye.");
}
