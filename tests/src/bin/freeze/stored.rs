//! Having the binary write each kind of file that it stores.

use pi_tests::{Fixtures, Model, Registry, Reply, Response, Server, Value, World, json, key};

/// What is fetched again, or names this run's model server.
const LEFT_OUT: [&str; 3] = ["npm", "tmp", "models.json"];

pub fn record(fixtures: &Fixtures) {
    let world = World::scripted([
        Reply::text("The code is 17.").usage(50_000, 0),
        Reply::thinking("The file will say.").and_call("read", json!({"path": "colour.txt"})),
        Reply::text("It is teal."),
        Reply::text("They agreed on the code 17."),
        // Long enough that the picker must remember where the session's name is.
        Reply::text("Noted. ".repeat(3000)),
    ]);
    let registry = Registry::start(&world);
    fixtures.publish(&registry);
    let source = format!("npm:{}", Fixtures::PACKAGE);
    world.pi(["install", &source, "--allow", "read:notes"]).run().success();
    world.pi(["mcp", "add", "docs", "--url", "https://example.com/mcp"]).run().success();

    converse(&world);
    use_terminal(&world);
    let server = sign_in(&world);
    fixtures.save(&world, &server.url(), |path| LEFT_OUT.iter().all(|name| !path.starts_with(name)));
}

/// Leaves a session with most kinds of entry, spending, saved settings and an extension's data.
fn converse(world: &World) {
    world.write("colour.txt", "teal");
    world.settings(json!({"compaction": {"keepRecentTokens": 10}}));
    let mut rpc = world.pi(["--session-id", "kept", "--name", "Kept for later"]).rpc();
    rpc.prompt("Choose a code");
    rpc.call(json!({"type": "set_model", "provider": Model::PROVIDER, "modelId": Model::OTHER_ID}));
    rpc.call(json!({"type": "set_thinking_level", "level": "high"}));
    rpc.call(json!({"type": "set_steering_mode", "mode": "all"}));
    rpc.call(json!({"type": "bash", "command": "echo from the shell"}));
    rpc.prompt("Which colour is it?");
    rpc.call(json!({"type": "compact"}));
    rpc.prompt("Remember that");

    let mut probe = |step: Value| {
        rpc.submit(&format!("/probe {step}"));
        let notice = rpc.wait_for_notice("probe outcome ");
        let outcome = &notice[notice.find('{').expect("an outcome")..];
        serde_json::from_str::<Value>(outcome).expect("JSON").get("ok").cloned().expect(outcome)
    };
    probe(json!(["session.append", {"count": 3}]));
    let data = probe(json!(["env.info"]))["data"].take();
    probe(json!(["fs.write", format!("{}/kept.txt", data.as_str().expect("a folder")), "kept data"]));
    probe(json!(["env.log", "a kept line"]));
    rpc.close().success();
}

/// Leaves a decision on trust, the versions of the packages seen, and the picker's memory of names.
fn use_terminal(world: &World) {
    world.write(".pi/prompts/local.md", "From the project");
    let mut terminal = world.pi([""; 0]).terminal();
    terminal.wait_for("enter chooses");
    terminal.send(key::ESCAPE);
    terminal.wait_for("scripted/");
    terminal.send(format!("/trust{0}{1}{0}", key::ENTER, key::DOWN));
    terminal.wait_for("Reloaded.");
    terminal.submit("/resume");
    terminal.wait_for("Kept for later");
    terminal.signal(pi_tests::Signal::TERM);
    terminal.wait_for_exit();
}

/// Leaves keys, an account's tokens and an account's list of models. The user, not pi, writes `sign-in.json`.
fn sign_in(world: &World) -> Server {
    let server = Server::start(|request| match request.path.as_str() {
        "/models/user" => Response::json(json!({"data": [
            {"id": "kept/model", "context_length": 32_000, "supported_parameters": ["tools"]},
        ]})),
        "/device" => Response::json(json!({
            "device_code": "device", "user_code": "CODE", "interval": 0, "verification_uri": "https://example.com",
        })),
        _ => Response::json(
            json!({"access_token": "kept-access", "refresh_token": "kept-refresh", "expires_in": 3600}),
        ),
    });
    let address = |path| format!("{}/{path}", server.url());
    let flow =
        json!({"clientId": "kept-client", "deviceUrl": address("device"), "tokenUrl": address("token")});
    world.write_json("~/.pi/agent/sign-in.json", json!({"version": 1, "providers": {"kimi-coding": flow}}));
    world.pi(["auth", "login", "kimi-coding", "--no-browser"]).stdin("\n").run().success();
    world.pi(["auth", "login", "groq", "--api-key"]).stdin("kept-key\n").run().success();
    world.write_json(
        "~/.pi/agent/models.json",
        json!({"providers": {"openrouter": {"baseUrl": server.url()}}}),
    );
    world.pi(["auth", "login", "openrouter", "--api-key"]).stdin("kept-key\n").run().success();
    server
}
