//! usage-bars, with every endpoint and every provider's `baseUrl` pointed at a local stand-in.

use pi_tests::{Gate, Request, Response, Server, Value, World, assert_contains, assert_lacks, json};

use crate::{pi_with, usage_server};

const USAGE_BARS: &[&str] = &["usage-bars"];
const SIGNED_IN: [&str; 2] = ["anthropic", "openai-codex"];
const WITH_KEYS: [&str; 5] = ["openai-codex-work", "zai", "google-gemini-cli", "google-antigravity", "kiro"];
/// Those, and OpenCode Go.
const ROWS: usize = SIGNED_IN.len() + WITH_KEYS.len() + 1;

fn signed_in_everywhere(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> (World, Server) {
    let mut world = World::scripted([]);
    let server = usage_server(&mut world, answer);
    let (mut models, mut logins) = (world.read_json("~/.pi/agent/models.json"), json!({}));
    for provider in SIGNED_IN {
        models["providers"][provider] = json!({"baseUrl": server.url()});
        logins[provider] = json!({
            "type": "oauth", "access": format!("{provider}-token"), "refresh": "r", "expires": 9e12, "accountId": "acct",
        });
    }
    for provider in WITH_KEYS {
        models["providers"][provider] = json!({
            "baseUrl": server.url(), "api": "openai-completions", "apiKey": format!("{provider}-token"), "models": [{"id": "m"}],
        });
    }
    world.write_json("~/.pi/agent/models.json", models);
    world.write_json("~/.pi/agent/auth.json", logins);
    world.write_json(
        "~/.config/opencode/opencode-quota/opencode-go.json",
        json!({"workspaceId": "w1", "authCookie": "crumb"}),
    );
    (world, server)
}

pub fn figures(request: &Request) -> Response {
    let bucket = |id: &str, kind: &str, left: f64| json!({"modelId": id, "tokenType": kind, "remainingFraction": left});
    Response::json(match request.path.as_str() {
        "/claude" => json!({
            "five_hour": {"utilization": 38}, "seven_day": {"utilization": 12},
            "extra_usage": {"is_enabled": true, "used_credits": 350.0, "monthly_limit": 2000},
        }),
        "/codex" => {
            json!({"rate_limit": {"primary_window": {"used_percent": 50, "reset_after_seconds": 262_500}}})
        }
        "/zai" => json!({"data": {"limits": [
            {"type": "TIME_LIMIT", "unit": 3, "percentage": 99}, {"type": "TOKENS_LIMIT", "unit": 6, "percentage": 25},
        ]}}),
        path if path.ends_with(":loadCodeAssist") => json!({"cloudaicompanionProject": "found"}),
        "/gemini" | "/antigravity" => json!({"buckets": [
            bucket("gemini-3-pro", "TOKENS", 0.0), bucket("gemini-3-pro", "REQUESTS", 0.25),
            bucket("gemini-2.5-pro", "REQUESTS", 0.5), bucket("gemini-3-flash", "REQUESTS", 1.0),
            bucket("claude-thinking", "REQUESTS", 0.0), bucket("claude-sonnet", "REQUESTS", 0.5),
        ]}),
        "/kiro" => json!({
            "profiles": [{"arn": "arn:1"}], "subscriptionInfo": {"subscriptionTitle": "KIRO PRO"},
            "usageBreakdownList": [{"currentUsage": 90, "usageLimit": 200, "freeTrialInfo": {"currentUsage": 10, "usageLimit": 100}}],
        }),
        _ => {
            return Response::text(
                "<script>rollingUsage:$R[4]={resetInSec:0,usagePercent:25},monthlyUsage:$R[6]={usagePercent:100}",
            );
        }
    })
}

fn usage(world: &World) -> String {
    pi_with(world, USAGE_BARS, &["-p", "/usage"]).run().success().stdout
}

fn sent_to(server: &Server, path: &str) -> Vec<Request> {
    server.requests().into_iter().filter(|request| request.path == path).collect()
}

#[test]
fn every_service_is_asked_in_its_own_way() {
    let (world, server) = signed_in_everywhere(figures);
    let expected = "\
Claude
  Session ██████░░░░░░░░░░ 38%
  Week    ██░░░░░░░░░░░░░░ 12%
  Extra spend: $3.50 of $20.00
Codex
  Session ████████░░░░░░░░ 50% ⟳ 3d
Codex work
  Session ████████░░░░░░░░ 50% ⟳ 3d
Z.AI
  Week    ████░░░░░░░░░░░░ 25%
Gemini
  Pro     ████████████░░░░ 75%
  Flash   ░░░░░░░░░░░░░░░░ 0%
Antigravity
  Claude  ████████░░░░░░░░ 50%
  Flash   ░░░░░░░░░░░░░░░░ 0%
OpenCode Go
  Session ████░░░░░░░░░░░░ 25% ⟳ now
  Month   ████████████████ 100%
KIRO PRO
  Credits █████░░░░░░░░░░░ 33.33%
  Credits: 100.00 of 300
";
    assert_eq!(usage(&world), expected);
    for (path, header, value) in [
        ("/claude", "authorization", "Bearer anthropic-token"),
        ("/claude", "anthropic-beta", "oauth-2025-04-20"),
        ("/codex", "authorization", "Bearer openai-codex-token"),
        ("/codex", "chatgpt-account-id", "acct"),
        ("/zai", "authorization", "Bearer zai-token"),
        ("/antigravity", "authorization", "Bearer google-antigravity-token"),
        ("/opencode/w1/go", "cookie", "auth=crumb"),
        ("/kiro", "x-amz-target", "AmazonCodeWhispererService.GetUsageLimits"),
    ] {
        let requests = sent_to(&server, path);
        assert!(
            requests.iter().any(|request| request.header(header) == Some(value)),
            "{path} lacks {header}"
        );
    }
    assert_eq!(sent_to(&server, "/gemini")[0].json(), json!({"project": "found"}));
    assert_eq!(sent_to(&server, "/kiro")[1].json(), json!({"origin": "AI_EDITOR", "profileArn": "arn:1"}));
}

#[test]
fn empty_and_failing_replies_are_reported_row_by_row() {
    let empty: fn() -> Response = || Response::json(json!({"cloudaicompanionProject": "p"}));
    for (reply, message, rows) in [
        (empty, "names no limit", ROWS),
        (|| Response::text(""), "not the JSON", ROWS - 1),
        (|| Response::status(503), "HTTP 503", ROWS),
        (|| Response::status(429), "rate limited", ROWS),
        (|| Response::status(401), "run /login", ROWS - 1),
    ] {
        let (world, server) = signed_in_everywhere(move |_| reply());
        let text = usage(&world);
        assert_eq!(text.matches(message).count(), rows, "{text}");
        assert_lacks!(text, "%");
        let asked = server.requests().len();
        assert_eq!((usage(&world), server.requests().len()), (text, asked));
    }
}

#[test]
fn five_processes_make_one_request_between_them() {
    let (world, server) = signed_in_everywhere(figures);
    let mut processes = [(); 5].map(|()| pi_with(&world, USAGE_BARS, &["-p", "/usage"]).spawn());
    processes.iter_mut().for_each(|process| process.close_stdin());
    for process in processes {
        assert_contains!(process.wait().success().stdout, "38%");
    }
    assert_eq!(sent_to(&server, "/claude").len(), 1);
}

#[test]
fn an_address_that_is_not_the_providers_gets_no_token() {
    let (mut world, _server) = signed_in_everywhere(figures);
    let elsewhere = Server::start(figures);
    world.set_env("PI_ZAI_USAGE_ENDPOINT", format!("{}/zai", elsewhere.url()));
    usage(&world);
    assert_eq!(elsewhere.requests()[0].header("authorization"), None);
}

#[test]
fn start_up_does_not_wait_and_the_status_follows_the_provider() {
    let gate = Gate::new();
    let held = gate.clone();
    let (world, _server) = signed_in_everywhere(move |request| match request.path.as_str() {
        "/zai" => figures(request).held_by(&held),
        _ => figures(request),
    });
    let mut rpc = pi_with(&world, USAGE_BARS, &["--model", "zai/m"]).rpc();
    gate.wait_until_reached();
    rpc.call(json!({"type": "set_model", "provider": "kiro", "modelId": "m"}));
    assert_contains!(rpc.wait_for_ui("setStatus")["statusText"].to_string(), "33.33%");
    gate.open();
    rpc.call(json!({"type": "set_model", "provider": "scripted", "modelId": "main"}));
    assert_eq!(rpc.wait_for_ui("setStatus")["statusText"], Value::Null);
}
