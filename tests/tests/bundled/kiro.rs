//! `kiro`, against a stand-in for all of its services.

use std::collections::VecDeque;

use parking_lot::Mutex;
use pi_tests::{Request, Response, Server, Value, World, assert_contains, json, key};

use crate::install;

const AUTH: &str = "~/.pi/agent/auth.json";
const CHAT: &str = "generateAssistantResponse";
const FAR_FUTURE: u64 = 4_000_000_000_000;

fn frame(header: (&str, &str), payload: &Value) -> Vec<u8> {
    let with_checksum = |mut bytes: Vec<u8>| {
        let mut checksum = flate2::Crc::new();
        checksum.update(&bytes);
        bytes.extend(checksum.sum().to_be_bytes());
        bytes
    };
    let ((name, value), payload) = (header, payload.to_string().into_bytes());
    let headers =
        [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat();
    let lengths =
        [16 + headers.len() + payload.len(), headers.len()].map(|length| (length as u32).to_be_bytes());
    with_checksum([with_checksum(lengths.concat()), headers, payload].concat())
}

fn frames(events: Value) -> Vec<u8> {
    events
        .as_array()
        .expect("events")
        .iter()
        .flat_map(|event| frame((":event-type", "event"), event))
        .collect()
}

fn says(text: &str) -> Response {
    Response::status(200).chunk(frames(json!([{"content": text}])))
}

fn refusal(status: u16, reason: &str) -> Response {
    Response::json(json!({"reason": reason})).with_status(status)
}

struct Kiro {
    world: World,
    service: Server,
    source: String,
}

impl Kiro {
    fn new(replies: impl IntoIterator<Item = Response>) -> Self {
        let (replies, polls) = (Mutex::new(VecDeque::from_iter(replies)), Mutex::new(0));
        let effort =
            json!({"properties": {"output_config": {"properties": {"effort": {"enum": ["low", "high"]}}}}});
        let service = Server::start(move |request| {
            Response::json(match request.path.rsplit('/').next().unwrap_or_default() {
                CHAT => return replies.lock().pop_front().unwrap_or_else(|| refusal(400, "unscripted")),
                "register" => json!({"clientId": "id", "clientSecret": "secret"}),
                "device_authorization" => {
                    json!({"deviceCode": "d", "userCode": "WXYZ-1234", "verificationUri": "unopenable:", "interval": 1, "expiresIn": 600})
                }
                "token"
                    if request.json()["deviceCode"] == "d"
                        && std::mem::replace(&mut *polls.lock(), 1) == 0 =>
                {
                    return Response::json(json!({"error": "authorization_pending"})).with_status(400);
                }
                "token" | "refreshToken" => {
                    json!({"accessToken": "new", "refreshToken": "next", "expiresIn": 3600})
                }
                "List-Available-Profiles" => json!({"profiles": [{"arn": "arn:profile"}]}),
                "List-Available-Models" => json!({"models": [
                    {"modelId": "deep-9.1", "tokenLimits": {"maxInputTokens": 100_000}, "additionalModelRequestFieldsSchema": effort},
                    {"modelId": "auto"},
                ]}),
                _ => return Response::status(404),
            })
        });
        let mut world = World::scripted([]);
        world.set_env("KIRO_GATEWAY", service.url());
        world.settings(json!({"retry": {"baseDelayMs": 1}}));
        let source = install(&world, "kiro");
        Self { world, service, source }
    }

    fn signed_in(self, refresh: &str, expires: u64) -> Self {
        let login = json!({"type": "oauth", "access": "old", "refresh": refresh, "expires": expires, "region": "eu-west-1"});
        self.world.write_json(AUTH, json!({"kiro": login}));
        self
    }

    fn ready(replies: impl IntoIterator<Item = Response>) -> Self {
        Self::new(replies).signed_in("first|id|secret|idc", FAR_FUTURE)
    }

    fn prompt(&self) -> pi_tests::Output {
        self.world.pi(["--model", "kiro/auto", "-p", "hi"]).run()
    }

    fn requests(&self, ending: &str) -> Vec<Request> {
        self.service.requests().into_iter().filter(|request| request.path.ends_with(ending)).collect()
    }

    /// Picks a way to sign in by its place in the list.
    fn begin_login(&self, way: usize) -> pi_tests::Terminal {
        let terminal = self.world.pi([""; 0]).terminal();
        terminal.wait_for("main");
        terminal.submit("/login kiro");
        terminal.wait_for("AWS Builder ID");
        (0..way).for_each(|_| terminal.send(key::DOWN));
        terminal.send(key::ENTER);
        terminal
    }

    fn stored_login(&self) -> Value {
        pi_tests::eventually("the login to be stored", || {
            self.world.exists(AUTH) && self.world.read(AUTH).contains("kiro")
        });
        self.world.read_json(AUTH)["kiro"].clone()
    }
}

#[test]
fn a_run_with_thinking_and_a_tool_streams_from_the_logins_region() {
    let first = frames(json!([
        {"content": "<thin"}, {"content": "king>a < b</thi"}, {"content": "nking>\n\n"}, {"content": "Reading é"},
        {"name": "read", "toolUseId": "t1", "input": "{\"path\":"}, {"name": "read", "toolUseId": "t1", "input": "\"a.txt\"}"},
        {"name": "read", "toolUseId": "t1", "stop": true}, {"usage": 0.5}, {"contextUsagePercentage": 10.0},
    ]));
    let second = frames(
        json!([{"text": "hm"}, {"signature": "s"}, {"content": "A <thinking> tag."}, {"usage": {"inputTokens": 7, "outputTokens": 3}}]),
    );
    let kiro = Kiro::ready([Response::status(200).byte_by_byte(first), Response::status(200).chunk(second)]);
    kiro.world.write("a.txt", "alpha");
    let run = kiro
        .world
        .pi([
            "--model",
            "kiro/deep-9-1",
            "--thinking",
            "medium",
            "--system-prompt",
            "Be brief.",
            "-p",
            "Read it",
        ])
        .run();
    assert_eq!(run.success().stdout, "A <thinking> tag.\n");

    let entries = kiro.world.session_entries();
    let replies: Vec<_> =
        entries.iter().map(|entry| &entry["message"]).filter(|it| it["role"] == "assistant").collect();
    let call = json!({"type": "toolCall", "id": "t1", "name": "read", "arguments": {"path": "a.txt"}});
    assert_eq!(
        replies[0]["content"],
        json!([{"type": "thinking", "thinking": "a < b"}, {"type": "text", "text": "Reading é"}, call])
    );
    assert_eq!(replies[1]["content"][0]["thinkingSignature"], "s");
    assert_eq!([&replies[0]["usage"]["totalTokens"], &replies[1]["usage"]["totalTokens"]], [10_000, 10]);

    let request = &kiro.requests(CHAT)[1];
    assert_eq!(request.path, format!("/runtime.eu-central-1.kiro.dev/{CHAT}"));
    assert_eq!(request.header("authorization"), Some("Bearer old"));
    let body = request.json();
    assert_eq!(body["profileArn"], "arn:profile");
    assert_eq!(body["additionalModelRequestFields"], json!({"output_config": {"effort": "low"}}));
    let (history, current) = (
        &body["conversationState"]["history"],
        &body["conversationState"]["currentMessage"]["userInputMessage"],
    );
    let opening = history[0]["userInputMessage"]["content"].as_str().unwrap();
    assert!(opening.starts_with("Be brief.") && opening.ends_with("\n\nRead it"), "{opening}");
    assert_eq!(
        history[1]["assistantResponseMessage"]["toolUses"],
        json!([{"name": "read", "toolUseId": "t1", "input": {"path": "a.txt"}}])
    );
    assert_eq!(current["modelId"], "deep-9.1");
    let context = &current["userInputMessageContext"];
    assert_eq!(
        context["toolResults"],
        json!([{"toolUseId": "t1", "status": "success", "content": [{"text": "alpha"}]}])
    );
    assert_eq!(context["tools"][0]["toolSpecification"]["name"], "read");
    assert_eq!(kiro.requests("List-Available-Models").len(), 1);
}

#[test]
fn an_expired_social_login_is_renewed_and_saved() {
    let kiro = Kiro::new([says("Hello.")]).signed_in("first|desktop", 1);
    assert_eq!(kiro.prompt().success().stdout, "Hello.\n");
    assert_eq!(
        kiro.requests("/prod.eu-west-1.auth.desktop.kiro.dev/refreshToken")[0].json(),
        json!({"refreshToken": "first"})
    );
    assert_eq!(kiro.stored_login()["refresh"], "next|desktop");
}

#[test]
fn a_rejected_token_is_renewed_once_and_later_runs_use_the_new_one() {
    let kiro = Kiro::ready([refusal(403, "expired"), says("One."), says("Two.")]);
    assert_eq!([kiro.prompt().success().stdout, kiro.prompt().success().stdout], ["One.\n", "Two.\n"]);
    let tokens: Vec<_> =
        kiro.requests(CHAT).iter().map(|it| it.header("authorization").unwrap().to_owned()).collect();
    assert_eq!(tokens, ["Bearer old", "Bearer new", "Bearer new"]);
    assert_eq!(kiro.requests("/oidc.eu-west-1.amazonaws.com/token").len(), 1);

    // What is kept outside `auth.json` would outlast signing out.
    let kept = pi_tests::files_under(&kiro.world.agent().join("extension-data"));
    assert!(kept.iter().any(|file| file.ends_with("renewed")), "{kept:?}");
    for file in kept {
        pi_tests::assert_lacks!(String::from_utf8_lossy(&std::fs::read(file).unwrap()), "\"new\"");
    }
}

#[test]
fn passing_failures_are_retried_and_lasting_ones_are_not() {
    let whole = frames(json!([{"content": "Half"}]));
    let throttled = frame((":exception-type", "ThrottlingException"), &json!({"message": "Slow down"}));
    let mut damaged = whole.clone();
    damaged[30] ^= 1;
    let streams = |bytes: &[u8]| Response::status(200).chunk(bytes);
    let kiro = Kiro::ready([
        refusal(429, "INSUFFICIENT_MODEL_CAPACITY"),
        streams(&whole[..20]),
        streams(&throttled),
        says("At last."),
        refusal(429, "MONTHLY_REQUEST_COUNT"),
        streams(&damaged),
    ]);
    assert_eq!(kiro.prompt().success().stdout, "At last.\n");
    assert_contains!(kiro.prompt().failure().stderr, "allowance is spent");
    assert_contains!(kiro.prompt().failure().stderr, "reply is damaged");
    assert_eq!(kiro.requests(CHAT).len(), 6);
}

#[test]
fn an_overflow_compacts_and_goes_on() {
    let later = std::iter::repeat_with(|| says("Short.")).take(3);
    let kiro = Kiro::ready(
        [says(&"Long. ".repeat(100)), refusal(400, "CONTENT_LENGTH_EXCEEDS_THRESHOLD")]
            .into_iter()
            .chain(later),
    );
    kiro.world.settings(json!({"compaction": {"keepRecentTokens": 1}}));
    assert_eq!(
        kiro.world.pi(["--model", "kiro/auto", "-p", "one", "two"]).run().success().stdout,
        "Short.\n"
    );
    assert!(kiro.world.session_entries().iter().any(|entry| entry["type"] == "compaction"));
}

#[test]
fn builder_id_signs_in_by_device_code() {
    let kiro = Kiro::new([]);
    let terminal = kiro.begin_login(0);
    terminal.wait_for("WXYZ-1234");
    let login = kiro.stored_login();
    assert_eq!(
        [&login["access"], &login["refresh"], &login["profileArn"]],
        ["new", "next|id|secret|idc", "arn:profile"]
    );
    let start = &kiro.requests("/oidc.us-east-1.amazonaws.com/device_authorization")[0];
    assert_eq!(start.json()["startUrl"], "https://view.awsapps.com/start");
    assert!(start.header("user-agent").is_some_and(|agent| agent.starts_with("pi-wasm/")));
}

#[test]
fn kiro_clis_login_is_read_from_its_database_or_its_log() {
    // Many rows and a long token need interior and overflow pages. A killed writer leaves all in the log.
    let script = r#"
        const db = new (require("node:sqlite").DatabaseSync)(process.argv[1]);
        db.exec(`pragma synchronous = off; pragma journal_mode = ${process.argv[2]}; create table auth_kv (key text primary key, value text)`);
        const put = db.prepare("insert or replace into auth_kv values (?, ?)");
        for (let row = 0; row < 60; row++) put.run(`other:${row}`, "x".repeat(300));
        for (const access_token of ["stale", "t".repeat(9000)]) {
            put.run("kirocli:social:token", JSON.stringify({access_token, refresh_token: "r", expires_at: "2096-10-02T07:06:40Z"}));
        }
        process.kill(process.pid, "SIGKILL");
    "#;
    for journal in ["delete", "wal"] {
        let kiro = Kiro::new([]);
        let database = kiro.world.write("~/.local/share/kiro-cli/data.sqlite3", "");
        assert_eq!(
            kiro.world.node(["-e", script, &database.to_string_lossy(), journal]).run().signal,
            Some(9)
        );
        let before = std::fs::read(&database).unwrap();
        kiro.world.pi(["permissions", "grant", &kiro.source, "read:~/.local/share/kiro-cli"]).run().success();
        let _terminal = kiro.begin_login(2);
        let login = kiro.stored_login();
        assert_eq!(
            [&login["access"], &login["refresh"], &login["expires"]],
            [&json!("t".repeat(9000)), &json!("r|desktop"), &json!(FAR_FUTURE)]
        );
        assert_eq!(std::fs::read(&database).unwrap(), before);
    }
}
