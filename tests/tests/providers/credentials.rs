//! Where keys come from, where they go, and `auth.json` among several processes.

use std::os::unix::fs::PermissionsExt;

use pi_tests::{
    Gate, Reply, Response, Running, Server, Signal, Value, World, assert_contains, assert_lacks, json, key,
};

use crate::apis::COMPLETIONS;
use crate::{AUTH, set_providers};

/// A world in which Groq is served by the scripted model.
fn with_groq(config: Value) -> World {
    let world = World::answering(|_| Reply::text("hi"));
    let mut groq = config;
    groq["baseUrl"] = world.model().base_url().into();
    set_providers(&world, json!({"groq": groq}));
    world.settings(json!({"defaultProvider": "groq", "defaultModel": "openai/gpt-oss-120b", "retry": {"baseDelayMs": 1}}));
    world
}

fn sent_keys(world: &World) -> Vec<String> {
    let requests = world.model().server().requests();
    requests.iter().map(|request| request.header("authorization").unwrap().replace("Bearer ", "")).collect()
}

#[test]
fn the_flag_beats_auth_json_which_beats_models_json_which_beats_the_variable() {
    let key_sent = |config: Value, stored: Value, flags: &[&str]| {
        let world = with_groq(config);
        world.write_json(AUTH, stored);
        world
            .pi(["--provider", "groq", "--model", "gpt-oss-120b", "-p", "hi"])
            .args(flags)
            .env("GROQ_API_KEY", "variable")
            .run()
            .success();
        sent_keys(&world).remove(0)
    };
    let (configured, stored) =
        (json!({"apiKey": "configured"}), json!({"groq": {"type": "api_key", "key": "stored"}}));
    assert_eq!(key_sent(configured.clone(), stored.clone(), &["--api-key", "flag"]), "flag");
    assert_eq!(key_sent(configured.clone(), stored, &[]), "stored");
    assert_eq!(key_sent(configured, json!({}), &[]), "configured");
    assert_eq!(key_sent(json!({}), json!({}), &[]), "variable");
}

#[test]
fn a_command_in_auth_json_runs_once_and_one_in_models_json_each_time() {
    let counting = "!echo x >> runs; echo key$(wc -l < runs | tr -d ' ')";
    let world = with_groq(json!({"apiKey": counting}));
    world.pi(["-p", "one", "two"]).run().success();
    world.write_json(AUTH, json!({"groq": {"type": "api_key", "key": counting}}));
    world.pi(["-p", "one", "two"]).run().success();
    assert_eq!(sent_keys(&world), ["key1", "key2", "key3", "key3"]);
}

#[test]
fn a_key_that_cannot_be_had_or_sent_is_explained_without_showing_it() {
    for (key, cause) in [
        ("!echo sk-private; false", "command"),
        ("$NOT_SET", "NOT_SET"),
        ("sk-private\nsecond line", "line break"),
    ] {
        let world = with_groq(json!({"apiKey": key}));
        let output = world.pi(["--model", "groq/openai/gpt-oss-120b", "-p", "hi"]).run().exits_with(1);
        assert_contains!(output.stderr, cause);
        assert_lacks!(output.stderr, "sk-private");
    }
}

#[test]
fn a_broken_auth_json_is_named_and_left_alone() {
    let world = with_groq(json!({"apiKey": "k"}));
    world.write(AUTH, r#"{"x":"#);
    for arguments in [&["-p", "hi"][..], &["auth", "login", "groq"], &["auth", "logout", "x"]] {
        let stderr = world.pi(arguments).stdin("key\n").run().exits_with(1).stderr;
        assert_contains!(stderr, "auth.json");
        assert_lacks!(stderr, "models.json");
    }
    assert_eq!(world.pi(["auth", "check", "--provider", "groq"]).run().exits_with(2).stdout, "invalid\n");
    assert_eq!(world.read(AUTH), r#"{"x":"#);
}

#[test]
fn a_lock_left_behind_does_not_hold_up_reading() {
    let world = with_groq(json!({}));
    world.write_json(AUTH, json!({"groq": {"type": "api_key", "key": "stored"}}));
    let lock = world.path("~/.pi/agent/auth.json.lock");
    std::fs::create_dir(&lock).unwrap();
    world.pi(["-p", "hi"]).run().success();
    assert!(lock.exists(), "the lock was waited out and taken over");
}

#[test]
fn a_key_is_saved_privately_checked_printed_and_removed() {
    let world = World::new();
    let auth = |arguments: &[&str]| world.pi(["auth"]).args(arguments);
    world.write_json(AUTH, json!({"other": {"type": "future", "x": 1}}));
    assert_eq!(auth(&["check", "--provider", "groq"]).run().exits_with(1).stdout, "not_ready\n");

    auth(&["login", "Groq"]).stdin("gsk-123\r\n").run().success();
    assert_eq!(world.path(AUTH).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for arguments in [
        &["check", "--provider", "groq", "--json", "--credentials"][..],
        &["print-api-key", "--model", "groq/gpt-oss"],
    ] {
        let ours = auth(arguments).run().success().stdout;
        assert_contains!(ours, "gsk-123");
        assert_eq!(ours, world.reference_pi(["auth"]).args(arguments).run().success().stdout);
    }
    assert_contains!(
        auth(&["print-bearer-token", "--provider", "groq"]).run().exits_with(1).stderr,
        "print-api-key"
    );

    auth(&["logout", "groq"]).run().success();
    auth(&["logout", "groq"]).run().exits_with(1);
    auth(&["login", "groq"]).stdin("\n").run().exits_with(1);
    assert_eq!(world.read_json(AUTH), json!({"other": {"type": "future", "x": 1}}));
}

#[test]
fn a_typed_key_is_not_shown_and_an_address_is_asked_for_beside_it() {
    let world = World::new();
    let mut terminal = world.pi(["auth", "login", "cloudflare-workers-ai"]).terminal();
    terminal.wait_for("API key");
    terminal.send(format!("cf-private{}", key::ENTER));
    terminal.wait_for("CLOUDFLARE_ACCOUNT_ID");
    terminal.submit("account-7");
    assert_eq!(terminal.wait_for_exit(), Some(0));
    assert_lacks!(terminal.raw(), "cf-private");
    let expected =
        json!({"type": "api_key", "key": "cf-private", "env": {"CLOUDFLARE_ACCOUNT_ID": "account-7"}});
    assert_eq!(world.read_json(AUTH)["cloudflare-workers-ai"], expected);
}

#[test]
fn a_key_does_not_follow_a_redirect_to_another_origin() {
    let elsewhere = COMPLETIONS.serve_answers();
    let redirect = Response::redirect(&elsewhere.url()).with_status(307);
    let server = Server::start(move |_| redirect.clone());
    assert_contains!(COMPLETIONS.world(&server).pi(["-p", "hi"]).run().exits_with(1).stderr, elsewhere.url());
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_proxy_from_the_settings_or_a_variable_carries_the_request() {
    let (server, proxy) = (COMPLETIONS.serve_answers(), COMPLETIONS.serve_answers());
    let world = COMPLETIONS.world(&server);
    world.pi(["-p", "hi"]).env("HTTP_PROXY", proxy.url()).run().success();
    world.settings(json!({"httpProxy": proxy.url()}));
    world.pi(["-p", "hi"]).run().success();
    assert_eq!((proxy.requests().len(), server.requests().len()), (2, 0));
    world.pi(["-p", "hi"]).env("NO_PROXY", "127.0.0.1").run().success();
    assert_eq!(server.requests().len(), 1);
}

/// Groq with an expired sign-in whose token endpoint is `tokens`.
fn expired(tokens: &Server) -> World {
    let world = with_groq(json!({}));
    let flow = json!({"clientId": "ours", "tokenUrl": tokens.url()});
    world.write_json("~/.pi/agent/sign-in.json", json!({"providers": {"groq": flow}}));
    world.write_json(AUTH, json!({"groq": {"type": "oauth", "access": "old", "refresh": "single-use", "expires": 1, "mine": true}}));
    world
}

fn new_tokens() -> Response {
    Response::json(json!({"access_token": "new", "refresh_token": "next", "expires_in": 3600}))
}

#[test]
fn processes_that_find_a_token_expired_renew_it_once() {
    let gate = Gate::new();
    let held = new_tokens().held_by(&gate);
    let tokens = Server::start(move |_| held.clone());
    let world = expired(&tokens);
    let mut running =
        Vec::from_iter((0..4).map(|_| world.pi(["--mode", "json", "--no-session", "hi"]).spawn()));
    running.iter_mut().for_each(Running::close_stdin);
    gate.wait_until_reached();
    running.iter().for_each(|process| process.wait_for_stdout("turn_start"));
    gate.open();
    running.into_iter().for_each(|process| drop(process.wait().success()));

    assert_eq!(tokens.requests().len(), 1);
    assert_eq!(sent_keys(&world), ["new"; 4]);
    let stored = &world.read_json(AUTH)["groq"];
    assert_eq!(json!([stored["refresh"], stored["mine"]]), json!(["next", true]));
}

#[test]
fn the_real_pi_waits_for_our_renewal_and_uses_its_token() {
    let gate = Gate::new();
    let held = new_tokens().held_by(&gate);
    let tokens = Server::start(move |_| held.clone());
    let world = World::new();
    world.write_json(
        "~/.pi/agent/sign-in.json",
        json!({"providers": {"kimi-coding": {"clientId": "ours", "tokenUrl": tokens.url()}}}),
    );
    world.write_json(
        AUTH,
        json!({"kimi-coding": {"type": "oauth", "access": "old", "refresh": "single-use", "expires": 1}}),
    );
    let arguments = ["auth", "print-bearer-token", "--provider", "kimi-coding"];
    let ours = world.pi(arguments).spawn();
    gate.wait_until_reached();
    let theirs = world.reference_pi(arguments).env("KIMI_CODE_OAUTH_HOST", tokens.url()).spawn();
    // pi shows no sign of waiting. The outcome must be the same whether or not it has reached the lock.
    std::thread::sleep(std::time::Duration::from_secs(3));
    gate.open();
    assert_eq!([ours.wait().success().stdout, theirs.wait().success().stdout], ["new\n", "new\n"]);
    assert_eq!(tokens.requests().len(), 1);
}

#[test]
fn an_abort_during_a_renewal_does_not_lose_the_new_token() {
    let gate = Gate::new();
    let held = new_tokens().held_by(&gate);
    let tokens = Server::start(move |_| held.clone());
    let world = expired(&tokens);
    let mut rpc = world.pi(["--no-extensions"]).rpc();
    rpc.submit("hi");
    gate.wait_until_reached();
    rpc.call(json!({"type": "abort"}));
    gate.open();
    rpc.prompt("again");
    assert_eq!((tokens.requests().len(), sent_keys(&world)), (1, vec!["new".to_owned()]));
}

#[test]
fn an_exit_during_a_renewal_waits_to_save_the_new_token() {
    for by_signal in [true, false] {
        let gate = Gate::new();
        let held = new_tokens().held_by(&gate);
        let tokens = Server::start(move |_| held.clone());
        let world = expired(&tokens);
        let mut rpc = world.pi(["--no-extensions"]).rpc();
        rpc.submit("hi");
        gate.wait_until_reached();
        if by_signal {
            rpc.process().signal(Signal::TERM);
        } else {
            rpc.call(json!({"type": "abort"}));
            rpc.process().close_stdin();
        }
        // Long enough for a program that doesn't wait to have gone.
        std::thread::sleep(std::time::Duration::from_millis(300));
        gate.open();
        rpc.process().wait_for_exit();
        assert_eq!(world.read_json(AUTH)["groq"]["refresh"], "next");
        assert!(!world.exists("~/.pi/agent/auth.json.lock"));
    }
}

#[test]
fn a_signal_to_pi_auth_during_a_renewal_waits_to_save_the_new_token() {
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143), (Signal::HUP, 129)] {
        let gate = Gate::new();
        let held = new_tokens().held_by(&gate);
        let tokens = Server::start(move |_| held.clone());
        let world = expired(&tokens);
        let printing = world.pi(["auth", "print-bearer-token", "--provider", "groq"]).spawn();
        gate.wait_until_reached();
        printing.signal(signal);
        printing.wait_for_stderr("Finishing");
        gate.open();
        assert_eq!(printing.wait().exits_with(status).stdout, "");
        assert_eq!(world.read_json(AUTH)["groq"]["refresh"], "next");
    }
}

#[test]
fn a_failed_renewal_never_removes_the_credential() {
    for (status, requests, advice) in [(503, 4, "503"), (400, 1, "pi auth login groq")] {
        let refusal =
            Response::json(json!({"error": "invalid_grant", "error_description": "single-use is spent"}));
        let tokens = Server::start(move |_| refusal.clone().with_status(status));
        let world = expired(&tokens);
        let before = world.read(AUTH);
        let stderr = world.pi(["-p", "hi"]).run().exits_with(1).stderr;
        assert_contains!(stderr, advice);
        assert_lacks!(stderr, "single-use");
        assert_eq!((tokens.requests().len(), world.read(AUTH)), (requests, before));
    }
}

#[test]
fn a_key_goes_over_tls_only_to_a_server_that_the_system_or_the_user_trusts() {
    const NEW_CERTIFICATE: &str = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem \
        -out certificate.pem -subj /CN=stand-in -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    const FRONT: &str =
        "const identity = { key: fs.readFileSync('key.pem'), cert: fs.readFileSync('certificate.pem') };
        const front = tls.createServer(identity, (outer) =>
          stream.pipeline(outer, net.connect(Number(process.argv[1]), '127.0.0.1'), outer, () => {}));
        front.listen(0, '127.0.0.1', () => console.log(`https://127.0.0.1:${front.address().port}`));";
    let server = COMPLETIONS.serve_answers();
    let world = COMPLETIONS.world(&server);
    world.program("openssl").args(NEW_CERTIFICATE.split_whitespace()).run().success();
    let front = world.node(["-e", FRONT, &server.port().to_string()]).spawn();
    front.wait_for_stdout("\n");
    let mut provider = COMPLETIONS.provider(&server);
    provider["baseUrl"] = front.stdout().trim().into();
    set_providers(&world, json!({"stand-in": provider}));

    assert_contains!(world.pi(["-p", "hi"]).run().exits_with(1).stderr, "Could not trust");
    assert!(server.requests().is_empty());
    for variable in ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"] {
        world.pi(["-p", "hi"]).env(variable, world.path("certificate.pem")).run().success();
    }
}
