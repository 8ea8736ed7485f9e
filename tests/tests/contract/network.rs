//! `net:` and `credential:`, against servers that each test starts on loopback.

use std::io::Write;
use std::net::TcpStream;

use pi_tests::{Gate, Model, Response, Server, World, json};

use crate::probe::{Probe, call, chatty, replying, with_probe};

/// Answers `/to?url=…` with a redirect, and anything else with `here`.
fn server() -> Server {
    Server::start(|request| match (request.path.as_str(), request.param("url")) {
        ("/to", Some(url)) => Response::redirect(&url),
        _ => Response::text("here"),
    })
}

fn net(server: &Server) -> String {
    format!("net:{}", server.url())
}

#[test]
fn a_request_needs_a_grant_on_its_very_origin() {
    let (world, granted, other) = (chatty(), server(), server());
    let mut probe = Probe::start(&world, &[&net(&granted)]);
    assert_eq!(probe.ok(json!(["http.post", granted.url(), {"a": 1}]))["body"], "here");
    let request = &granted.requests()[0];
    assert_eq!((request.json(), request.header("x-probe")), (json!({"a": 1}), Some("yes")));
    probe.needs(json!(["http.get", other.url()]), "net:");
    assert!(other.requests().is_empty());
}

#[test]
fn a_grant_on_any_public_address_does_not_cover_this_machine() {
    let (world, local) = (chatty(), server());
    let mut probe = Probe::start(&world, &["net:*"]);
    for host in ["127.0.0.1", "localhost"] {
        probe.fails(json!(["http.get", format!("http://{host}:{}/", local.port())]), "Denied");
    }
    assert!(local.requests().is_empty());
}

#[test]
fn each_redirect_is_judged_again() {
    let (world, granted, other) = (chatty(), server(), server());
    let mut probe = Probe::start(&world, &[&net(&granted)]);
    let redirect = |target: &Server| format!("{}/to?url={}/end", granted.url(), target.url());
    assert_eq!(probe.ok(json!(["http.get", redirect(&granted)]))["url"], format!("{}/end", granted.url()));
    probe.needs(json!(["http.get", redirect(&other)]), "net:");
    assert_eq!(probe.ok(json!(["http.manual", redirect(&other)]))["status"], 302);
    assert!(other.requests().is_empty());
}

#[test]
fn a_body_streams_and_a_silent_server_times_out() {
    let (world, gate) = (chatty(), Gate::new());
    let response = Response::sse().data("one").stall(&gate).data("two");
    let server = Server::start(move |_| response.clone());
    let mut probe = Probe::start(&world, &[&net(&server)]);
    probe.fails(json!(["http.timed", server.url(), 200]), "TimedOut");
    probe.begin(&json!(["http.events", server.url()]));
    assert_eq!(probe.report("sse"), "one");
    gate.open();
    assert_eq!(probe.report("sse"), "two");
}

#[test]
fn cancelling_a_call_ends_its_request() {
    let gate = Gate::new();
    let response = Response::text("start").stall(&gate);
    let server = Server::start(move |_| response.clone());
    let world = replying(call(json!(["http.get", server.url()])));
    let mut probe = Probe::start(&world, &[&net(&server)]);
    probe.submit("Go");
    gate.wait_until_reached();
    probe.call(json!({"type": "abort"}));
    gate.wait_until_abandoned();
}

/// A world with the provider `shop`, whose origin is the server's.
fn with_shop(shop: &Server) -> World {
    let world = chatty();
    let provider = json!({"baseUrl": shop.url(), "api": "openai-completions", "models": [{"id": "m"}]});
    let providers = json!({Model::PROVIDER: world.model().provider(), "shop": provider});
    world.write_json("~/.pi/agent/models.json", json!({"providers": providers}));
    world.write_json("~/.pi/agent/auth.json", json!({"shop": {"type": "api_key", "key": "the-shop-key"}}));
    world
}

#[test]
fn a_credential_is_attached_under_its_grant_and_never_shown() {
    let shop = server();
    let world = with_shop(&shop);
    let mut probe = Probe::start(&world, &[&net(&shop)]);
    probe.needs(json!(["http.as", shop.url(), "shop"]), "credential:shop");
    assert_eq!(probe.ok(json!(["model.logins"])), json!([]));

    let mut probe = Probe::start(&world, &[&net(&shop), "credential:shop"]);
    probe.ok(json!(["http.as", shop.url(), "shop"]));
    assert_eq!(shop.requests()[0].header("authorization"), Some("Bearer the-shop-key"));
    assert_eq!(probe.ok(json!(["model.logins"])), json!([{"provider": "shop", "type": "api_key"}]));
}

#[test]
fn a_credential_goes_to_no_other_origin() {
    let (shop, other) = (server(), server());
    let world = with_shop(&shop);
    let mut probe = Probe::start(&world, &[&net(&shop), &net(&other), "credential:shop"]);
    probe.outcome(json!(["http.as", other.url(), "shop"]));
    probe.ok(json!(["http.as", format!("{}/to?url={}/", shop.url(), other.url()), "shop"]));
    assert!(!other.requests().is_empty());
    assert!(other.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn a_sign_in_callback_gets_the_browsers_parameters() {
    let (world, issuer) = (chatty(), server());
    Probe::start(&world, &[]).fails(json!(["oauth.callback"]), "Denied");

    let mut probe = Probe::start(&world, &[&net(&issuer)]);
    probe.begin(&json!(["oauth.callback"]));
    let url = url::Url::parse(probe.report("listening").as_str().unwrap()).unwrap();
    let mut browser = TcpStream::connect(&*url.socket_addrs(|| None).unwrap()).unwrap();
    write!(browser, "GET /back?code=a%20b HTTP/1.1\r\nhost: {}\r\n\r\n", url.authority()).unwrap();
    assert_eq!(probe.report("outcome"), json!({"ok": {"code": "a b"}}));
}

#[cfg(target_os = "linux")]
#[test]
fn opening_a_page_needs_a_grant_on_its_origin() {
    let (world, page) = (chatty(), server());
    let refusal = Probe::start(&world, &[]).fails(json!(["oauth.open", page.url()]), "Denied");
    pi_tests::assert_contains!(refusal, "net:");

    world.write_program("~/bin/xdg-open", "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n");
    let mut probe = Probe(with_probe(&world, &[&net(&page)]).env("PATH", world.path("~/bin")).rpc());
    probe.ok(json!(["oauth.open", page.url()]));
    pi_tests::eventually("the page is opened", || {
        world.exists("~/opened") && world.read("~/opened").contains(&page.url())
    });
}
