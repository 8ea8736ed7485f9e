//! Each built-in sign-in flow, pointed at a local OAuth server.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pi_tests::{Request, Response, Running, Server, Value, World, assert_contains, assert_lacks, json};
use sha2::{Digest, Sha256};
use url::Url;

use crate::apis::{self, ANTHROPIC, CODEX, COMPLETIONS, RESPONSES};
use crate::{AUTH, set_providers};

const SIGN_IN: &str = "~/.pi/agent/sign-in.json";

/// A field of a form or of a JSON body.
fn field(request: &Request, name: &str) -> Option<String> {
    request.form(name).or_else(|| request.text().parse::<Value>().ok()?[name].as_str().map(Into::into))
}

/// Answers every flow's endpoints. A device code is pending once, and a DPoP client must fetch a nonce.
fn oauth_server() -> Server {
    let polled = AtomicBool::new(false);
    let was_polled = move || polled.swap(true, Ordering::Relaxed);
    Server::start(move |request| {
        let error = |code: &str| Response::json(json!({"error": code})).with_status(400);
        let lacks_nonce = request.header("dpop").is_some_and(|proof| jwt_part(proof, 1)["nonce"] != "n1");
        match request.path.replace("/v1/oauth/", "/").as_str() {
            "/v1/oauth" => {
                Response::json(json!({"authorizationEndpoint": "https://sign-in.example.test/radius"}))
            }
            "/v1/config" => Response::json(
                json!({"baseUrl": "https://gateway.example.test/v1", "models": [{"id": "own", "name": "Own"}]}),
            ),
            "/device" => Response::json(json!({
                "device_code": "device-1", "device_auth_id": "device-1", "user_code": "ABCD-1234", "interval": "0",
                "verification_uri": "https://sign-in.example.test/device",
            })),
            "/token" if field(request, "device_auth_id").is_some() && !was_polled() => Response::status(403),
            "/token" if field(request, "device_auth_id").is_some() => {
                Response::json(json!({"authorization_code": "code-1", "code_verifier": "verifier-1"}))
            }
            "/token" if field(request, "device_code").is_some() && !was_polled() => {
                error("authorization_pending")
            }
            "/token" if lacks_nonce => error("use_dpop_nonce").header("dpop-nonce", "n1"),
            "/token" if field(request, "refresh_token").is_some() => {
                Response::json(json!({"access_token": "renewed", "expires_in": 7200}))
            }
            "/token" => Response::json(
                json!({"access_token": apis::key(), "refresh_token": "refresh-1", "expires_in": 3600, "key": "sk-or-1"}),
            ),
            "/exchange" => Response::json(json!({"token": "exchanged", "api_key": "exchanged"})),
            _ => Response::status(404),
        }
    })
}

fn jwt_part(token: &str, index: usize) -> Value {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(index).unwrap()).unwrap())
        .unwrap()
}

/// A world in which `provider`'s flow uses `server` for each of `endpoints`.
fn pointed_at(server: &Server, provider: &str, endpoints: &[&str]) -> World {
    let mut flow = json!({"redirectUri": "http://127.0.0.1:0/callback"});
    for endpoint in endpoints {
        flow[format!("{endpoint}Url")] = format!("{}/{endpoint}", server.url()).into();
    }
    if !["openai", "openrouter"].contains(&provider) {
        flow["clientId"] = "ours".into();
    }
    let world = World::new();
    world.write_json(SIGN_IN, json!({"providers": {provider: flow}}));
    // Some providers are asked for the account's models next.
    set_providers(&world, json!({provider: {"baseUrl": server.url()}}));
    world
}

/// The sign-in page that the user is told to open.
fn page(login: &Running) -> Url {
    login.wait_for_stderr("paste");
    login.stderr().split_whitespace().find_map(|word| word.parse().ok().filter(Url::has_host)).unwrap()
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}

/// Where the server would send the browser after that page.
fn callback(page: &Url, query: &str) -> Url {
    let redirect = parameter(page, "redirect_uri").or(parameter(page, "callback_url")).unwrap();
    format!("{redirect}?{query}&state={}", parameter(page, "state").unwrap_or_default()).parse().unwrap()
}

fn visit(url: &Url) -> String {
    let mut socket = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
    write!(socket, "GET {} HTTP/1.1\r\nhost: localhost\r\n\r\n", &url[url::Position::BeforePath..]).unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).unwrap();
    response
}

fn in_browser(server: &Server, provider: &str) -> World {
    let world = pointed_at(server, provider, &["authorize", "token"]);
    let login = world.pi(["auth", "login", provider]).spawn();
    let page = page(&login);
    assert_contains!(visit(&callback(&page, "code=code-1&client_id=issued")), "200 OK");
    login.wait().success();

    let exchange = server.requests().into_iter().rfind(|request| request.path == "/token").unwrap();
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(field(&exchange, "code_verifier").unwrap()));
    assert_eq!(parameter(&page, "code_challenge"), Some(challenge), "{provider}");
    assert_eq!(field(&exchange, "code").unwrap(), "code-1");
    assert_eq!(field(&exchange, "redirect_uri"), parameter(&page, "redirect_uri"));
    world
}

fn with_device_code(server: &Server, provider: &str, endpoints: &[&str]) -> World {
    let world = pointed_at(server, provider, endpoints);
    let output = world.pi(["auth", "login", provider, "--no-browser"]).stdin("\n").run().success();
    assert_contains!(output.stderr, "ABCD-1234");
    world
}

fn token(world: &World, provider: &str, validity: &str) -> String {
    let arguments = ["auth", "print-bearer-token", "--provider", provider, "--min-expiry", validity];
    world.pi(arguments).run().success().stdout.trim().to_owned()
}

/// The request that a prompt makes once signed in.
fn prompt(world: &World, model: &str, api: apis::Api) -> Request {
    let server = api.serve_answers();
    set_providers(world, json!({model.split('/').next().unwrap(): {"baseUrl": server.url()}}));
    world.pi(["--model", model, "-p", "hi"]).run().success();
    server.requests().remove(0)
}

#[test]
fn browser_flows_sign_in_and_renew() {
    for (provider, client) in
        [("anthropic", "ours"), ("openai", "issued"), ("openai-codex", "ours"), ("google-ai-ultra", "ours")]
    {
        let server = oauth_server();
        let world = in_browser(&server, provider);
        assert_eq!(token(&world, provider, "30m"), apis::key());
        assert_eq!(token(&world, provider, "90m"), "renewed");
        let renewal = server.requests().pop().unwrap();
        assert_eq!(
            [field(&renewal, "client_id").unwrap(), field(&renewal, "refresh_token").unwrap()],
            [client, "refresh-1"]
        );
        assert_eq!(world.read_json(AUTH)[provider]["refresh"], "refresh-1");
    }
}

#[test]
fn googles_renewal_proves_that_it_holds_the_first_key() {
    let server = oauth_server();
    token(&in_browser(&server, "google-ai-ultra"), "google-ai-ultra", "90m");
    let keys = Vec::from_iter(
        server.requests().iter().map(|request| jwt_part(request.header("dpop").unwrap(), 0)["jwk"].take()),
    );
    assert_eq!(keys, [&keys[0]; 3].map(Value::clone));
    assert!(keys[0]["x"].is_string() && keys[0]["d"].is_null());
}

#[test]
fn openrouter_gives_a_lasting_key() {
    assert_eq!(token(&in_browser(&oauth_server(), "openrouter"), "openrouter", "1000h"), "sk-or-1");
}

#[test]
fn device_flows_wait_for_the_user() {
    for provider in ["kimi-coding", "xai", "openai-codex"] {
        let world = with_device_code(&oauth_server(), provider, &["device", "token"]);
        assert_eq!(token(&world, provider, "30m"), apis::key());
    }
}

#[test]
fn copilot_and_meta_trade_the_accounts_token_and_do_so_again_to_renew() {
    for provider in ["github-copilot", "meta"] {
        let server = oauth_server();
        let world = with_device_code(&server, provider, &["device", "token", "exchange"]);
        let mut stored = world.read_json(AUTH);
        stored[provider]["expires"] = 1.into();
        world.write_json(AUTH, stored);
        assert_eq!(token(&world, provider, "30m"), "exchanged");
        let exchanges =
            Vec::from_iter(server.requests().into_iter().filter(|request| request.path == "/exchange"));
        assert_eq!(exchanges.len(), 2);
        assert_contains!(exchanges[1].header("authorization").unwrap(), apis::key());
    }
}

#[test]
fn requests_on_a_plan_carry_its_token_and_name_this_product() {
    let claude = prompt(&in_browser(&oauth_server(), "anthropic"), "anthropic/claude-haiku-4-5", ANTHROPIC);
    assert_contains!(claude.header("anthropic-beta").unwrap(), "oauth-2025-04-20");
    assert_lacks!(claude.text(), "Claude Code");
    let codex = prompt(&in_browser(&oauth_server(), "openai-codex"), "openai-codex/gpt-5.5", CODEX);
    assert_eq!(codex.header("chatgpt-account-id"), Some("account-1"));
    let chatgpt = prompt(&in_browser(&oauth_server(), "openai"), "openai/gpt-5.5", RESPONSES);
    assert_eq!(chatgpt.json()["max_output_tokens"], Value::Null);
    let copilot = with_device_code(&oauth_server(), "github-copilot", &["device", "token", "exchange"]);
    let copilot = prompt(&copilot, "github-copilot/kimi-k3.1-pro", COMPLETIONS);
    assert_eq!([copilot.header("x-initiator"), copilot.header("editor-version")], [Some("user"), None]);
    for request in [claude, codex, chatgpt, copilot] {
        assert!(request.header("authorization").unwrap().starts_with("Bearer "));
        assert!(request.header("user-agent").unwrap().starts_with("pi-wasm/"));
    }
}

#[test]
fn on_a_remote_machine_the_address_or_the_code_is_pasted() {
    let pasted: [fn(&Url) -> String; 3] = [
        |page| callback(page, "code=code-1").into(),
        |page| format!("code-1#{}", parameter(page, "state").unwrap()),
        |_| " code-1 ".into(),
    ];
    for paste in pasted {
        let server = oauth_server();
        let world = pointed_at(&server, "anthropic", &["authorize", "token"]);
        let mut login = world.pi(["auth", "login", "anthropic", "--no-browser"]).spawn();
        login.write(paste(&page(&login)) + "\n");
        login.wait().success();
        assert_eq!(field(&server.requests()[0], "code").unwrap(), "code-1");
    }
}

#[test]
fn an_answer_for_another_sign_in_is_refused() {
    let server = oauth_server();
    let world = pointed_at(&server, "anthropic", &["authorize", "token"]);
    let mut login = world.pi(["auth", "login", "anthropic"]).spawn();
    let mut stale = callback(&page(&login), "");
    stale.set_query(Some("code=code-1&state=older"));
    let _idle = TcpStream::connect(("127.0.0.1", stale.port().unwrap())).unwrap();
    assert_contains!(visit(&stale), "400");
    login.write(format!("{stale}\n"));
    assert_contains!(login.wait().exits_with(1).stderr, "another sign-in");
    assert!(server.requests().is_empty() && !world.exists(AUTH));
}

#[test]
fn a_refusal_in_the_browser_is_reported() {
    let world = pointed_at(&oauth_server(), "anthropic", &["authorize", "token"]);
    let login = world.pi(["auth", "login", "anthropic"]).spawn();
    visit(&callback(&page(&login), "error=access_denied"));
    assert_contains!(login.wait().exits_with(1).stderr, "access_denied");
}

#[test]
fn without_a_client_id_of_ones_own_the_user_is_told_where_to_put_it() {
    let server = oauth_server();
    let world = World::new();
    let flow = json!({"authorizeUrl": server.url(), "tokenUrl": server.url(), "deviceUrl": server.url()});
    world.write_json(SIGN_IN, json!({"providers": {"openai-codex": flow}}));
    let stderr = world.pi(["auth", "login", "openai-codex"]).run().exits_with(1).stderr;
    assert_contains!(stderr, "sign-in.json");
    assert_contains!(stderr, "clientId");
    assert!(server.requests().is_empty());
}

#[test]
fn a_radius_gateway_signs_in_either_way_and_its_token_goes_to_no_other() {
    for in_browser in [true, false] {
        let (server, other) = (oauth_server(), oauth_server());
        let world = World::new();
        let at =
            |server: &Server| json!({"corp": {"oauth": "radius", "baseUrl": format!("{}/v1", server.url())}});
        set_providers(&world, at(&server));
        world.write_json(SIGN_IN, json!({"providers": {"corp": {"clientId": "ours"}}}));
        let login = world.pi(["auth", "login", "corp"]);
        if in_browser {
            let login = login.spawn();
            let page = page(&login);
            assert_eq!(page.path(), "/radius");
            visit(&callback(&page, "code=code-1"));
            login.wait().success();
        } else {
            assert_contains!(login.arg("--no-browser").run().success().stderr, "ABCD-1234");
        }
        assert_contains!(world.pi(["--list-models"]).run().success().stdout, "own");
        assert_eq!(token(&world, "corp", "90m"), "renewed");
        assert_eq!(world.read_json(AUTH)["corp"]["gateway"], server.url());

        set_providers(&world, at(&other));
        assert_contains!(world.pi(["update", "--models"]).run().exits_with(1).stderr, "pi auth login corp");
        assert!(other.requests().is_empty());
    }
}

#[test]
fn pi_auth_serves_an_extensions_provider_too() {
    let world = World::new();
    let script = r#"export default (pi) => pi.registerProvider("acme", {
      api: "acme", models: [{ id: "m" }], streamSimple() {},
      oauth: {
        name: "Acme",
        login: async ({ onPrompt }) => ({ access: await onPrompt({ message: "Code" }), refresh: "r", expires: 1 }),
        refreshToken: async (old) => ({ ...old, access: `${old.access}-renewed`, expires: Date.now() + 1e8 }),
        getApiKey: ({ access }) => access,
      },
    });"#;
    world.write("~/.pi/agent/extensions/acme.ts", script);
    let check = || world.pi(["auth", "check", "--provider", "acme"]).run().stdout;
    assert_eq!(check(), "not_ready\n");
    world.pi(["auth", "login", "acme"]).stdin("typed\n").run().success();
    assert_eq!(token(&world, "acme", "30m"), "typed-renewed");
    assert_eq!(check(), "ready\n");
    world.pi(["auth", "logout", "acme"]).run().success();
    assert_eq!(world.read_json(AUTH), json!({}));
}
