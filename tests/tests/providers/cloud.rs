//! Cloud credentials. Each is given explicitly and served on loopback, so no chain goes looking.

use pi_tests::{Request, Response, Server, World, assert_contains, json};

use crate::apis::{ANTHROPIC, AZURE, Api, BEDROCK};
use crate::{AUTH, set_providers};

/// Sends two prompts to a built-in provider that `api`'s stand-in serves, and returns the last request.
fn request(world: &World, provider: &str, api: Api, variables: &[(&str, &str)]) -> Request {
    let server = api.serve_answers();
    set_providers(world, json!({provider: {"baseUrl": server.url()}}));
    // Should a library ask a real service after all, it gets no further than this.
    let barrier = Server::start(|_| Response::status(403));
    let pi = world.pi(["--provider", provider, "-p", "one", "two"]).env("HTTPS_PROXY", barrier.url());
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
fn claude_on_bedrock_may_drop_stale_thinking_from_the_version_that_knows_how() {
    for (model, may_drop) in
        [("us.anthropic.claude-sonnet-5", true), ("us.anthropic.claude-sonnet-4-6", false)]
    {
        let (server, world) = (BEDROCK.serve_answers(), World::new());
        set_providers(&world, json!({"amazon-bedrock": {"baseUrl": server.url(), "apiKey": "k"}}));
        world.pi(["--provider", "amazon-bedrock", "--model", model, "-p", "hi"]).run().success();
        assert_eq!(server.requests()[0].text().contains("drop_block"), may_drop, "{model}");
    }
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

/// Stands in for STS and for IAM Identity Center.
fn aws() -> Server {
    Server::start(|request| match request.path.as_str() {
        "/federation/credentials" => Response::json(json!({"roleCredentials": {
            "accessKeyId": "AKIDSSO", "secretAccessKey": "secret", "sessionToken": "session", "expiration": 32_472_144_000_000_u64,
        }})),
        _ => Response::ok(
            "text/xml",
            "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
             <AccessKeyId>AKIDWEB</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>\
             <SessionToken>session</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>\
             </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>",
        ),
    })
}

#[test]
fn a_web_identity_token_is_traded_for_a_role_once() {
    let (aws, world) = (aws(), World::new());
    let file = world.write("jwt", "identity");
    let variables = [
        ("AWS_WEB_IDENTITY_TOKEN_FILE", file.to_str().unwrap()),
        ("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/coder"),
        ("AWS_ENDPOINT_URL_STS", &aws.url()),
    ];
    let request = request(&world, "amazon-bedrock", BEDROCK, &variables);
    assert_contains!(request.header("authorization").unwrap(), "AKIDWEB/");
    let [exchange] = &aws.requests()[..] else { panic!("one exchange serves both prompts") };
    assert_eq!(exchange.form("WebIdentityToken").unwrap(), "identity");
}

#[test]
fn an_sso_profile_uses_the_token_that_the_aws_cli_saved() {
    let (aws, world) = (aws(), World::new());
    world.write(
        "~/.aws/config",
        "[profile work]\nsso_session = team\nsso_account_id = 123456789012\nsso_role_name = coder\nregion = eu-west-3\n\
         [sso-session team]\nsso_region = us-east-1\nsso_start_url = https://sso.example.test/start\n",
    );
    // The file is named by the SHA-1 of the session's name.
    world.write_json(
        "~/.aws/sso/cache/d25187dc137f35c88bc80ec8c3ffbdb17b5eb873.json",
        json!({"accessToken": "signed-in", "expiresAt": "2999-01-01T00:00:00Z"}),
    );
    let variables = [("AWS_PROFILE", "work"), ("AWS_ENDPOINT_URL_SSO", &aws.url())];
    let request = request(&world, "amazon-bedrock", BEDROCK, &variables);
    assert_contains!(request.header("authorization").unwrap(), "AKIDSSO/");
    assert_contains!(request.header("authorization").unwrap(), "/eu-west-3/bedrock/");
    assert_eq!(aws.requests()[0].header("x-amz-sso_bearer_token"), Some("signed-in"));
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
