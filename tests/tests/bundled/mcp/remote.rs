//! Stand-in servers at a URL: odd answers, and signing in with no user.

use pi_tests::{Request, Response, Server, assert_contains, json};

use super::{ask, configure, world};

/// Greets and lists the tool `t`. A call gets `answer`, with the request's id in place of `ID`.
fn serve(request: &Request, answer: &[u8]) -> Response {
    let message = request.json();
    let result = match message["method"].as_str() {
        Some("initialize") => json!({"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}}),
        Some("tools/list") => json!({"tools": [{"name": "t"}]}),
        Some("tools/call") => {
            let at = answer.windows(2).position(|pair| pair == b"ID").unwrap();
            let body = [&answer[..at], message["id"].to_string().as_bytes(), &answer[at + 2..]].concat();
            return Response::ok("application/json", body);
        }
        _ => return Response::status(202),
    };
    Response::json(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
}

#[test]
fn an_odd_answer_is_understood_or_its_fault_is_named() {
    let world = world();
    let says = |text: &[u8]| {
        [br#"{"id": ID, "result": {"content": [{"type": "text", "text": ""#, text, b"\"}]}}"].concat()
    };
    let deep = format!(r#"{{"id": ID, "result": {}{}}}"#, "[".repeat(1000), "]".repeat(1000));
    for (answer, expected) in [
        (says(br"cut \ud83d"), "cut \u{fffd}"),
        (says(b"caf\xe9"), "caf\u{fffd}"),
        ([b"[", &says(b"in a batch")[..], b"]"].concat(), "in a batch"),
        (br#"{"id": "ID", "result": {}}"#.to_vec(), "(no output)"),
        (deep.into_bytes(), "recursion limit"),
    ] {
        let server = Server::start(move |request| serve(request, &answer));
        configure(&world, json!({"odd": {"url": server.url()}}));
        assert_contains!(ask(&world, json!({"tool": "t"})), expected);
    }
}

#[test]
fn client_credentials_sign_in_with_no_user() {
    let world = world();
    let server = Server::start(|request| {
        let origin = format!("http://{}", request.header("host").unwrap());
        match (request.path.as_str(), request.header("authorization")) {
            ("/mcp", Some("Bearer issued")) => serve(request, br#"{"id": ID, "result": {}}"#),
            ("/mcp", _) => Response::status(401),
            ("/token", _) => Response::json(json!({"access_token": "issued"})),
            ("/.well-known/oauth-authorization-server", _) => Response::json(json!({
                "issuer": origin,
                "token_endpoint": format!("{origin}/token"),
                "token_endpoint_auth_methods_supported": ["client_secret_post"],
            })),
            _ => Response::status(404),
        }
    });
    let oauth = json!({"grantType": "client_credentials", "clientId": "robot", "clientSecret": "secret"});
    configure(&world, json!({"private": {"url": format!("{}/mcp", server.url()), "oauth": oauth}}));
    assert_eq!(ask(&world, json!({"tool": "t"})), "(no output)\n");
    let token_request = server.requests().into_iter().find(|request| request.path == "/token").unwrap();
    let form = ["grant_type", "client_id", "client_secret"].map(|field| token_request.form(field).unwrap());
    assert_eq!(form, ["client_credentials", "robot", "secret"]);
}
