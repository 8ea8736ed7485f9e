//! The login that kiro-cli keeps. Its database is only ever read.

use std::path::PathBuf;

use pi_sdk::prelude::*;
use pi_sdk::provider::Credential;
use serde_json::Map;

use crate::service::USUAL_REGION;
use crate::sqlite::Database;

/// On Linux, and on macOS.
pub const FOLDERS: [&str; 2] = ["~/.local/share/kiro-cli", "~/Library/Application Support/kiro-cli"];
/// Marks a credential that came from here.
const SOURCE: &str = "kiro-cli";

#[derive(Deserialize)]
struct Token {
    access_token: String,
    refresh_token: String,
    expires_at: Option<String>,
    region: Option<String>,
    profile_arn: Option<String>,
}

#[derive(Deserialize)]
struct Registration {
    client_id: String,
    client_secret: String,
}

fn database() -> Result<PathBuf> {
    let folder = match env::var("XDG_DATA_HOME")?.filter(|folder| !folder.is_empty()) {
        _ if env::info().os == "macos" => FOLDERS[1].into(),
        Some(folder) => PathBuf::from(folder).join(SOURCE),
        None => FOLDERS[0].into(),
    };
    Ok(folder.join("data.sqlite3"))
}

/// kiro-cli's login; of two, the one that lasts longer.
pub fn login() -> Result<Credential> {
    let path = database()?;
    let rows = fs::optional(Database::open(&path).and_then(|it| it.rows("auth_kv")));
    let rows = rows.with_context(|| format!("Can't read {}", path.display()))?.unwrap_or_default();
    let value = |key: &str| rows.iter().find(|row| row.first().is_some_and(|it| it == key))?.get(1);
    let credential = |key: &str, client: String| Some(lift(serde_json::from_str(value(key)?).ok()?, &client));
    let social = credential("kirocli:social:token", "desktop".into());
    let registration = value("kirocli:odic:device-registration").and_then(|it| serde_json::from_str(it).ok());
    let organisation = registration.and_then(|Registration { client_id, client_secret }| {
        credential("kirocli:odic:token", format!("{client_id}|{client_secret}|idc"))
    });
    let logins = social.into_iter().chain(organisation);
    logins
        .max_by_key(|it| it.expires)
        .context("kiro-cli is not signed in. Run `kiro-cli login`, or /login kiro in a terminal.")
}

/// kiro-cli may have renewed a shared login already, which spends the refresh token that pi has.
pub fn newer_than(old: &Credential) -> Option<Credential> {
    old.rest.get("source").filter(|source| *source == SOURCE)?;
    login().ok().filter(|it| it.access != old.access && it.expires > old.expires.max(time::now_ms()))
}

fn lift(token: Token, client: &str) -> Credential {
    let expiry = token.expires_at.and_then(|text| text.parse::<jiff::Timestamp>().ok());
    let mut rest = Map::from_iter([
        ("region".to_owned(), token.region.as_deref().unwrap_or(USUAL_REGION).into()),
        ("source".to_owned(), SOURCE.into()),
    ]);
    rest.extend(token.profile_arn.map(|arn| ("profileArn".to_owned(), arn.into())));
    Credential {
        access: token.access_token,
        refresh: format!("{}|{client}", token.refresh_token),
        // With no date, it counts as long expired and is renewed at once.
        expires: expiry.and_then(|time| time.as_millisecond().try_into().ok()).unwrap_or(1),
        rest,
    }
}
