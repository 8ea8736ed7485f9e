//! Cloud credentials. Each is given explicitly and served on loopback, so no chain goes looking.

use pi_tests::{Request, Response, Server, World, assert_contains, assert_lacks, json};

use crate::apis::{ANTHROPIC, AZURE, Api, BEDROCK, VERTEX};
use crate::{AUTH, set_providers};

/// Sends two prompts to a built-in provider that `api`'s stand-in serves, and returns the last request.
fn request(world: &World, provider: &str, api: Api, variables: &[(&str, &str)]) -> Request {
    let server = api.serve_answers();
    set_providers(world, json!({provider: {"baseUrl": server.url()}}));
    let pi = world.pi(["--provider", provider, "-p", "one", "two"]);
    variables.iter().fold(pi, |pi, (name, value)| pi.env(name, value)).run().success();
    server.requests().pop().unwrap()
}

#[test]
fn bedrock_requests_are_signed_with_keys_from_variables() {
    let variables = [
        ("AWS_ACCESS_KEY_ID", "AKIDTEST"),
        ("AWS_SECRET_ACCESS_KEY", "secret"),
        ("AWS_SESSION_TOKEN", "session"),
        ("AWS_REGION", "eu-west-1"),
    ];
    let request = request(&World::new(), "amazon-bedrock", BEDROCK, &variables);
    assert_contains!(request.header("authorization").unwrap(), "AWS4-HMAC-SHA256 Credential=AKIDTEST/");
    assert_contains!(request.header("authorization").unwrap(), "/eu-west-1/bedrock/aws4_request");
    assert_eq!(request.header("x-amz-security-token"), Some("session"));
}

#[test]
fn a_profile_chosen_at_login_gives_its_keys_and_region() {
    let world = World::new();
    world.write(
        "~/.aws/credentials",
        "[work]\naws_access_key_id = AKIDWORK\naws_secret_access_key = secret\n",
    );
    world.write("~/.aws/config", "[profile work]\nregion = ap-south-1\n");
    world.pi(["auth", "login", "amazon-bedrock"]).stdin("2\nwork\n").run().success();
    assert_eq!(
        world.read_json(AUTH)["amazon-bedrock"],
        json!({"type": "api_key", "env": {"AWS_PROFILE": "work"}})
    );
    let request = request(&world, "amazon-bedrock", BEDROCK, &[]);
    assert_contains!(request.header("authorization").unwrap(), "AKIDWORK/");
    assert_contains!(request.header("authorization").unwrap(), "/ap-south-1/bedrock/");
}

#[test]
fn a_container_role_is_fetched_once() {
    let role = json!({"AccessKeyId": "AKIDROLE", "SecretAccessKey": "secret", "Token": "session", "Expiration": "2999-01-01T00:00:00Z"});
    let agent = Server::start(move |_| Response::json(role.clone()));
    let request = request(
        &World::new(),
        "amazon-bedrock",
        BEDROCK,
        &[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &agent.url())],
    );
    assert_contains!(request.header("authorization").unwrap(), "AKIDROLE/");
    assert_eq!(agent.requests().len(), 1);
}

const VERTEX_PROJECT: [(&str, &str); 2] =
    [("GOOGLE_CLOUD_PROJECT", "p"), ("GOOGLE_CLOUD_LOCATION", "global")];

fn google_token() -> Response {
    Response::json(json!({"access_token": "ya29.test", "token_type": "Bearer", "expires_in": 3600}))
}

/// A world in which `gcloud` has signed in, with `tokens` for its token endpoint.
fn with_gcloud(tokens: &Server) -> World {
    let world = World::new();
    let user = json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "secret", "refresh_token": "long-lived",
        "token_uri": tokens.url(), "quota_project_id": "billed",
    });
    world.write_json("~/.config/gcloud/application_default_credentials.json", user);
    world
}

#[test]
fn vertex_uses_application_default_credentials() {
    let tokens = Server::start(|_| google_token());
    let request = request(&with_gcloud(&tokens), "google-vertex", VERTEX, &VERTEX_PROJECT);
    assert_eq!(
        [request.header("authorization"), request.header("x-goog-user-project")],
        [Some("Bearer ya29.test"), Some("billed")]
    );
    assert_eq!(tokens.requests().len(), 1);
}

#[test]
fn the_proxy_setting_carries_googles_token_request_and_a_refusal_says_how_to_sign_in() {
    let tokens = Server::start(|_| google_token());
    let proxy = Server::start(|_| {
        Response::json(json!({"error": "invalid_grant", "error_description": "long-lived is revoked"}))
            .with_status(400)
    });
    let world = with_gcloud(&tokens);
    world.settings(json!({"httpProxy": proxy.url()}));
    set_providers(&world, json!({"google-vertex": {"baseUrl": tokens.url()}}));
    let pi = world.pi(["--provider", "google-vertex", "-p", "hi"]);
    let stderr =
        VERTEX_PROJECT.iter().fold(pi, |pi, (name, value)| pi.env(name, value)).run().exits_with(1).stderr;
    assert_contains!(proxy.requests()[0].text(), "refresh_token=long-lived");
    assert!(tokens.requests().is_empty());
    assert_contains!(stderr, "gcloud auth application-default login");
    assert_lacks!(stderr, "long-lived");
}

#[test]
fn azure_takes_its_address_version_and_deployment_from_variables() {
    let server = AZURE.serve_answers();
    let world = World::new();
    let pi = world
        .pi(["--model", "azure/gpt-5", "-p", "hi"])
        .env("AZURE_OPENAI_API_KEY", "k")
        .env("AZURE_OPENAI_BASE_URL", server.url());
    pi.env("AZURE_OPENAI_API_VERSION", "preview")
        .env("AZURE_OPENAI_DEPLOYMENT_NAME_MAP", "a=b, gpt-5=mine")
        .run()
        .success();
    let request = &server.requests()[0];
    assert_eq!((request.header("api-key"), &*request.query), (Some("k"), "api-version=preview"));
    assert_eq!(request.json()["model"], "mine");
}

#[test]
fn anthropic_takes_a_bearer_token_from_its_variable() {
    let request = request(
        &World::new(),
        "anthropic",
        ANTHROPIC,
        &[("ANTHROPIC_AUTH_TOKEN", "t"), ("ANTHROPIC_API_KEY", "k")],
    );
    assert_eq!([request.header("authorization"), request.header("x-api-key")], [Some("Bearer t"), None]);
    let thinking = &request.json()["thinking"];
    assert_eq!(
        [&thinking["type"], &thinking["block_binding"]["prefix_mismatch_behavior"]],
        ["adaptive", "drop_block"]
    );
}

#[test]
fn anthropic_exchanges_a_workloads_identity_token() {
    let server = Server::start(|request| match request.path.as_str() {
        "/v1/oauth/token" => Response::json(json!({"access_token": "federated", "expires_in": 3600})),
        _ => ANTHROPIC.head().chunk((ANTHROPIC.answer)()),
    });
    let world = World::new();
    set_providers(&world, json!({"anthropic": {"baseUrl": server.url()}}));
    let pi =
        world.pi(["-p", "one", "two"]).env("ANTHROPIC_IDENTITY_TOKEN_FILE", world.write("jwt", "identity\n"));
    pi.env("ANTHROPIC_FEDERATION_RULE_ID", "rule").env("ANTHROPIC_ORGANIZATION_ID", "org").run().success();
    let [exchange, _, last] = &server.requests()[..] else { panic!("one exchange serves both prompts") };
    assert_eq!(exchange.json()["assertion"], "identity");
    assert_eq!(last.header("authorization"), Some("Bearer federated"));
}
