//! What the registry does for extensions: their providers, and the user's credentials on their behalf.

use std::sync::Arc;

use async_trait::async_trait;
use pi_protocol::JsonObject;
use pi_protocol::auth::{LoginMethod, LoginNews, LoginQuestion, LoginUi};
use pi_providers::{ExtensionLogin, Needs, Options, ProviderExtension, Registry};
use serde_json::{Value, json};
use tempfile::TempDir;

fn open(files: &[(&str, Value)]) -> (TempDir, Registry) {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content.to_string()).unwrap();
    }
    let (registry, diagnostics) = Registry::open(folder.path(), Options::default());
    assert_eq!(diagnostics, []);
    (folder, registry)
}

fn acme() -> Value {
    json!({"api": "openai-completions", "baseUrl": "https://acme.example.test/v1", "models": [{"id": "m", "headers": {"x-key": "private"}}]})
}

#[test]
fn a_registration_outlives_a_reload_and_undoing_it_restores_the_built_in() {
    let (_folder, registry) = open(&[]);
    let usual = registry.default_model(Some("groq")).unwrap();
    for id in ["acme", "groq"] {
        registry.register(id, acme(), ProviderExtension::default()).unwrap();
    }
    registry.reload();
    assert!(!json!(registry.find("acme", "m").unwrap()).to_string().contains("private"));
    assert_eq!(registry.find("groq", &usual.id), None);

    for id in ["acme", "groq"] {
        registry.unregister(id);
    }
    assert_eq!((registry.find("acme", "m"), registry.find("groq", &usual.id)), (None, Some(usual)));
}

#[test]
fn needs_lists_everything_that_a_configuration_would_reach() {
    let (_folder, registry) = open(&[]);
    let model =
        json!({"id": "m", "baseUrl": "http://127.0.0.1:9/v1", "headers": {"a": "!true", "b": "x${TEAM}"}});
    let config = json!({"baseUrl": "https://acme.example.test/v1", "apiKey": "$KEY", "models": [model]});
    let expected = Needs {
        variables: vec!["KEY".into(), "TEAM".into()],
        runs_commands: true,
        origins: vec!["http://127.0.0.1:9".into(), "https://acme.example.test".into()],
        changes_existing: true,
    };
    assert_eq!(registry.needs("anthropic", &config).unwrap(), expected);
    assert_eq!(registry.needs("acme", &json!({"apiKey": "literal"})).unwrap(), Needs::default());
}

#[tokio::test]
async fn a_credential_is_attached_only_at_its_providers_origins() {
    let login = json!({"type": "oauth", "access": "token", "refresh": "private", "expires": 9_000_000_000_000_000_u64, "accountId": "a1"});
    let proxied =
        json!({"providers": {"groq": {"baseUrl": "https://proxy.example.test", "apiKey": "for-the-proxy"}}});
    let (_folder, registry) = open(&[("auth.json", json!({"anthropic": login})), ("models.json", proxied)]);
    let headers =
        async |provider, url: &str| registry.credential_headers(provider, &url.parse().unwrap()).await;

    let attached = headers("anthropic", "https://api.anthropic.com/api/oauth/usage").await.unwrap();
    assert_eq!(attached, [("authorization".into(), "Bearer token".into())]);
    assert!(headers("anthropic", "https://proxy.example.test").await.is_err());
    assert!(headers("groq", "https://proxy.example.test/usage").await.is_ok());
    assert!(headers("groq", "https://api.groq.com").await.is_err());
    assert_eq!(
        json!(registry.login_info("anthropic").unwrap().fields),
        json!({"expires": 9_000_000_000_000_000_u64, "accountId": "a1"})
    );
}

struct Scripted;

#[async_trait]
impl LoginUi for Scripted {
    async fn ask(&self, _question: LoginQuestion) -> Option<String> {
        Some("typed".into())
    }

    fn tell(&self, _news: LoginNews) {}
}

#[async_trait]
impl ExtensionLogin for Scripted {
    async fn login(&self, ui: Arc<dyn LoginUi>) -> Result<JsonObject, String> {
        let refresh = ui.ask(LoginQuestion::Text { message: "Code".into() }).await;
        Ok(serde_json::from_value(json!({"access": "first", "refresh": refresh, "expires": 0})).unwrap())
    }

    async fn refresh(&self, credential: JsonObject) -> Result<JsonObject, String> {
        Ok(serde_json::from_value(json!({"access": credential["refresh"], "expires": 9e15})).unwrap())
    }
}

#[tokio::test]
async fn an_extensions_sign_in_is_listed_stored_and_renewed() {
    let (_folder, registry) = open(&[]);
    registry
        .register("acme", acme(), ProviderExtension { client: None, login: Some(Arc::new(Scripted)) })
        .unwrap();
    let account = registry.account("acme").unwrap();
    assert_eq!((account.methods, account.ready), (vec![LoginMethod::Oauth], false));

    registry.login("acme", LoginMethod::Oauth, Arc::new(Scripted)).await.unwrap();
    assert!(registry.available().iter().any(|model| model.key() == "acme/m"));
    assert_eq!(registry.secret("acme").await.unwrap().unwrap(), "typed");
}
