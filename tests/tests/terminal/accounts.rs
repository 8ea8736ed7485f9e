//! Signing in, and the first run.

use std::io::{Read, Write};
use std::net::TcpStream;

use pi_tests::{Gate, Response, Server, assert_contains, assert_lacks, key};
use url::Url;

use crate::*;

const AUTH: &str = "~/.pi/agent/auth.json";

/// An OAuth server that gives no token before `gate` opens, and a first run that signs in there.
fn sign_in(provider: &str, endpoint: &str, gate: &Gate) -> (Server, World, Terminal) {
    let gate = gate.clone();
    let server = Server::start(move |request| match request.path.as_str() {
        "/device" => Response::json(json!({
            "device_code": "device-1", "user_code": "ABCD-1234", "interval": 0,
            "verification_uri": "https://sign-in.example.test/device",
        })),
        _ => Response::json(
            json!({"access_token": "access-1", "refresh_token": "refresh-1", "expires_in": 3600}),
        )
        .held_by(&gate),
    });
    let flow = json!({
        "clientId": "ours", "redirectUri": "http://127.0.0.1:0/callback", "tokenUrl": server.url() + "/token",
        format!("{endpoint}Url"): format!("{}/{endpoint}", server.url()),
    });
    let world = World::new();
    world.write_json("~/.pi/agent/sign-in.json", json!({"providers": {provider: flow}}));
    let terminal = world.pi(["--offline"]).terminal();
    terminal.wait_for("── Sign in");
    terminal.send(key::ESCAPE);
    terminal.submit(&format!("/login {provider}"));
    terminal.wait_for("── Sign in to");
    let is_chosen = terminal.text().contains("→ Subscription");
    terminal.submit(if is_chosen { "" } else { key::DOWN });
    (server, world, terminal)
}

/// Where the server would send the browser from the page whose address was copied.
fn callback(terminal: &Terminal) -> Url {
    const COPY: &str = "\x1b]52;c;";
    terminal.wait_for("paste its final address");
    pi_tests::eventually("the address to be copied", || {
        terminal.raw().split(COPY).nth(1).is_some_and(|rest| rest.contains('\x07'))
    });
    let raw = terminal.raw();
    let copied =
        BASE64_STANDARD.decode(raw.split(COPY).nth(1).unwrap().split('\x07').next().unwrap()).unwrap();
    let page: Url = String::from_utf8(copied).unwrap().parse().unwrap();
    let parameter = |name| page.query_pairs().find(|(key, _)| key == name).unwrap().1;
    format!("{}?code=code-1&state={}", parameter("redirect_uri"), parameter("state")).parse().unwrap()
}

#[track_caller]
fn assert_signed_in(world: &World, terminal: &Terminal, provider: &str) {
    terminal.wait_for("Signed in to");
    assert_lacks!(terminal.wait_for(&format!("{provider}/")), "enter submits");
    assert_eq!(world.read_json(AUTH)[provider]["refresh"], "refresh-1");
    assert_lacks!(terminal.raw(), "access-1");
}

#[test]
fn the_browser_coming_back_signs_in_and_closes_the_question() {
    let gate = Gate::new();
    gate.open();
    let (server, world, terminal) = sign_in("anthropic", "authorize", &gate);
    let address = callback(&terminal);
    let mut browser = TcpStream::connect(("127.0.0.1", address.port().unwrap())).unwrap();
    write!(browser, "GET {} HTTP/1.1\r\nhost: localhost\r\n\r\n", &address[url::Position::BeforePath..])
        .unwrap();
    browser.read_to_end(&mut Vec::new()).unwrap();
    assert_signed_in(&world, &terminal, "anthropic");
    assert_contains!(server.requests()[0].text(), "code-1");
}

#[test]
fn a_pasted_address_signs_in() {
    let gate = Gate::new();
    gate.open();
    let (_server, world, terminal) = sign_in("anthropic", "authorize", &gate);
    terminal.paste(callback(&terminal).as_str());
    terminal.send(key::ENTER);
    assert_signed_in(&world, &terminal, "anthropic");
}

#[test]
fn a_device_code_is_shown_until_it_is_used_or_given_up() {
    let gate = Gate::new();
    let (_server, _world, given_up) = sign_in("xai", "device", &gate);
    given_up.wait_for("ABCD-1234");
    given_up.send(key::ESCAPE);
    settle(&given_up, "Cancelled.");

    let (_server, world, terminal) = sign_in("xai", "device", &gate);
    assert_contains!(terminal.wait_for("https://sign-in.example.test/device"), "Enter the code ABCD-1234");
    gate.open();
    assert_signed_in(&world, &terminal, "xai");
}

#[test]
fn the_first_run_leads_to_sign_in_and_the_key_is_never_shown() {
    let world = World::new();
    let terminal = world.pi(["--offline"]).terminal();
    terminal.wait_for("── Sign in");
    terminal.submit("groq");
    terminal.wait_for("enter submits");
    terminal.submit("not-a-real-key");
    terminal.wait_for("Signed in to");
    terminal.wait_for("groq/");
    assert_eq!(world.read_json(AUTH)["groq"]["key"], "not-a-real-key");
    assert_lacks!(terminal.raw(), "real-key");

    terminal.send(format!("/logout{0}{0}", key::ENTER));
    terminal.wait_for("Signed out of");
    assert_eq!(world.read_json(AUTH), json!({}));
}

#[test]
fn the_first_run_offers_a_configured_local_server_and_ends_with_its_model() {
    let server = Server::start(|request| match request.path.as_str() {
        "/v1/chat/completions" => {
            let choice =
                json!({"index": 0, "delta": {"content": "From next door."}, "finish_reason": "stop"});
            Response::sse().data(json!({"choices": [choice]})).data("[DONE]")
        }
        "/health" => Response::json(json!({"status": "ok"})),
        "/props" => Response::json(json!({"default_generation_settings": {"n_ctx": 32_768}})),
        _ => Response::json(json!({"data": [{"id": "smol"}]})),
    });
    let world = World::new();
    let terminal = world.pi(["Hello"]).env("LLAMA_SERVER_URL", server.url()).terminal();
    assert_contains!(terminal.wait_for("→   Your llama.cpp server"), server.url());
    terminal.send(key::ENTER);
    assert_contains!(terminal.wait_for("╔═ pi asks"), "llama");
    terminal.wait_for("enter chooses");
    terminal.send(key::ENTER);
    terminal
        .wait_until("the list of models", |screen| screen.contains("── Model") && screen.contains("smol"));
    terminal.send(key::ENTER);
    settle(&terminal, "From next door.");
    assert_eq!(world.read_json("~/.pi/agent/settings.json")["defaultModel"], "smol");
}
