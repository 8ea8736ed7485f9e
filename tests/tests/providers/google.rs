//! Each kind of Google credentials file. One stand-in is both the `httpProxy` and every service behind it, and
//! the addresses in the files lead to a second, which must hear nothing.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pi_tests::{Output, Request, Response, Server, Value, World, assert_contains, assert_lacks, json};

use crate::apis::VERTEX;
use crate::set_providers;

const NEW_KEY: &str = "crypto.generateKeyPairSync('rsa', {modulusLength: 2048}).privateKey.export({type: 'pkcs8', format: 'pem'})";
const VERIFY: &str = "const [head, claims, signature] = process.argv[1].split('.'); \
    crypto.verify('sha256', Buffer.from(`${head}.${claims}`), fs.readFileSync(0), Buffer.from(signature, 'base64url'))";

struct Google {
    world: World,
    proxy: Server,
    bypassed: Server,
}

fn answer(request: &Request) -> Response {
    match request.path.rsplit('/').next().unwrap() {
        "token" => Response::json(json!({"access_token": "own", "expires_in": 3600})),
        "revoked" => {
            Response::json(json!({"error": "invalid_grant", "error_description": "long-lived is revoked"}))
                .with_status(400)
        }
        "impersonate" => {
            Response::json(json!({"accessToken": "borrowed", "expireTime": "2099-01-01T00:00:00Z"}))
        }
        "identity" => Response::json(json!({"value": "subject"})),
        _ => VERTEX.head().chunk((VERTEX.answer)()),
    }
}

impl Google {
    fn new() -> Self {
        let (mut world, proxy, bypassed) = (World::new(), Server::start(answer), Server::start(answer));
        world.settings(json!({"httpProxy": proxy.url()}));
        world.set_env("GOOGLE_CLOUD_PROJECT", "p");
        world.set_env("GOOGLE_CLOUD_LOCATION", "global");
        set_providers(&world, json!({"google-vertex": {"baseUrl": bypassed.url()}}));
        Self { world, proxy, bypassed }
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.bypassed.url())
    }

    fn user(&self, path: &str) -> Value {
        json!({
            "type": "authorized_user", "client_id": "id", "client_secret": "secret", "refresh_token": "long-lived",
            "token_uri": self.url(path), "quota_project_id": "billed",
        })
    }

    fn external(&self, source: Value) -> Value {
        json!({
            "type": "external_account", "audience": "//pool", "subject_token_type": "jwt",
            "token_url": self.url("token"), "credential_source": source,
        })
    }

    fn prompt_twice(&self, file: Value) -> Output {
        self.world.write_json("~/.config/gcloud/application_default_credentials.json", file);
        let output = self.world.pi(["--provider", "google-vertex", "-p", "one", "two"]).run();
        assert!(self.bypassed.requests().is_empty(), "a request missed the proxy");
        output
    }

    /// The requests that one token took, and that token.
    fn sign_in(&self, file: Value) -> (Vec<Request>, String) {
        let earlier = self.proxy.requests().len();
        self.prompt_twice(file).success();
        let mut requests = self.proxy.requests().split_off(earlier);
        let prompts = requests.split_off(requests.len() - 2);
        assert_contains!(prompts[0].text(), "one");
        (requests, prompts[1].header("authorization").unwrap().replace("Bearer ", ""))
    }
}

#[test]
fn gclouds_own_sign_in_bills_its_quota_project() {
    let google = Google::new();
    let (requests, token) = google.sign_in(google.user("token"));
    assert_eq!([requests[0].form("refresh_token").unwrap(), token], ["long-lived", "own"]);
    assert_eq!(google.proxy.requests()[1].header("x-goog-user-project"), Some("billed"));
}

#[test]
fn a_refusal_says_how_to_sign_in_and_hides_the_token() {
    let google = Google::new();
    let stderr = google.prompt_twice(google.user("revoked")).exits_with(1).stderr;
    assert_contains!(stderr, "gcloud auth application-default login");
    assert_lacks!(stderr, "long-lived");
}

#[test]
fn a_service_account_signs_its_own_token() {
    let google = Google::new();
    let key = google.world.node(["-p", NEW_KEY]).run().success().stdout;
    let email = "coder@p.example.test";
    let file = json!({"type": "service_account", "client_email": email, "private_key_id": "1", "private_key": key, "project_id": "p"});
    let (requests, token) = google.sign_in(file);
    assert!(requests.is_empty());
    assert_eq!(google.world.node(["-p", VERIFY, &token]).stdin(key).run().success().stdout, "true\n");
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap();
    let claims: Value = serde_json::from_slice(&claims).unwrap();
    assert_eq!([&claims["iss"], &claims["scope"]], [email, "https://www.googleapis.com/auth/cloud-platform"]);
}

#[test]
fn a_user_may_act_as_a_service_account() {
    let google = Google::new();
    let (requests, token) = google.sign_in(json!({
        "type": "impersonated_service_account", "source_credentials": google.user("token"), "delegates": ["between"],
        "service_account_impersonation_url": google.url("impersonate"),
    }));
    assert_eq!([requests[1].header("authorization").unwrap(), &token], ["Bearer own", "borrowed"]);
    assert_eq!(requests[1].json()["delegates"], json!(["between"]));
}

#[test]
fn a_workforce_user_renews_at_the_token_service() {
    let google = Google::new();
    let (requests, token) = google.sign_in(json!({
        "type": "external_account_authorized_user", "client_id": "id", "client_secret": "secret",
        "refresh_token": "long-lived", "token_url": google.url("token"),
    }));
    assert_eq!([requests[0].header("authorization").unwrap(), &token], ["Basic aWQ6c2VjcmV0", "own"]);
}

#[test]
fn an_external_account_reads_its_proof_from_a_file_an_address_or_an_allowed_program() {
    let mut google = Google::new();
    let script = "#!/bin/sh\necho '{\"version\": 1, \"success\": true, \"id_token\": \"subject\"}'\n";
    let program = json!({"executable": {"command": google.world.write_program("vouch", script)}});
    let refused = google.prompt_twice(google.external(program.clone())).exits_with(1);
    assert_contains!(refused.stderr, "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES=1");
    google.world.set_env("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1");

    let file = json!({"file": google.world.write("jwt", "subject\n")});
    let address = json!({"url": google.url("identity"), "format": {"type": "json", "subject_token_field_name": "value"}});
    for source in [file, address, program] {
        let mut account = google.external(source);
        account["service_account_impersonation_url"] = google.url("impersonate").into();
        let (requests, token) = google.sign_in(account);
        let exchange = &requests[requests.len() - 2];
        assert_eq!(
            [exchange.form("subject_token").unwrap(), exchange.form("audience").unwrap(), token],
            ["subject", "//pool", "borrowed"]
        );
    }
}

#[test]
fn an_external_account_on_aws_proves_its_role_with_a_signed_request() {
    let mut google = Google::new();
    for (name, value) in
        [("AWS_ACCESS_KEY_ID", "AKIDTEST"), ("AWS_SECRET_ACCESS_KEY", "s"), ("AWS_REGION", "eu-west-1")]
    {
        google.world.set_env(name, value);
    }
    let source = json!({
        "environment_id": "aws1", "url": google.url("role"),
        "regional_cred_verification_url": "https://sts.{region}.example.test/?Action=GetCallerIdentity",
    });
    let (requests, _) = google.sign_in(google.external(source));
    let subject = requests[0].form("subject_token").unwrap();
    let proof: Value = url::form_urlencoded::parse(subject.as_bytes()).next().unwrap().0.parse().unwrap();
    assert_eq!(proof["url"], "https://sts.eu-west-1.example.test/?Action=GetCallerIdentity");
    let signature =
        proof["headers"].as_array().unwrap().iter().find(|header| header["key"] == "authorization");
    assert_contains!(
        signature.unwrap()["value"].as_str().unwrap(),
        "/eu-west-1/sts/aws4_request, SignedHeaders=host;x-amz-date;x-goog-cloud-target-resource"
    );
}
