//! `/ketch-version`, `/ketch-config` and `/ketch-doctor`.

use pi_sdk::prelude::*;

use crate::program::{Ketch, check};

const SECONDS: u64 = 60;
const SECRET_WORDS: [&str; 6] = ["key", "token", "secret", "password", "cookie", "authorization"];
const MASK: &str = "********";

pub fn register(pi: &mut Extension) {
    pi.command("ketch-version", "Show ketch's version", async |_| show("version").await);
    pi.command("ketch-doctor", "Check ketch's backends", async |_| show("doctor").await);
    pi.command("ketch-config", "Show ketch's configuration, without its keys", async |_| {
        let output = Ketch::json("config").output(SECONDS).await?;
        check(&output.exit, &output.stderr)?;
        let mut config =
            serde_json::from_slice(&output.stdout).context("ketch's configuration is not JSON")?;
        mask(&mut config, false);
        ui::notify(format!("{config:#}"));
        Ok(())
    });
}

/// A doctor that finds a fault fails, and its report matters most then.
async fn show(subcommand: &str) -> Result<()> {
    let output = Ketch::new(subcommand).output(SECONDS).await?;
    ui::notify(output.text().trim_end());
    check(&output.exit, &output.stderr)
}

fn mask(value: &mut Value, is_secret: bool) {
    match value {
        Value::String(text) if is_secret && !text.is_empty() => *text = MASK.into(),
        Value::String(text) => {
            if let Some((scheme, rest)) = text.split_once("://")
                && let Some(at) = rest.split('/').next().and_then(|authority| authority.rfind('@'))
            {
                *text = format!("{scheme}://{MASK}{}", &rest[at..]);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, is_secret)),
        Value::Object(fields) => {
            for (name, value) in fields {
                let name = name.to_lowercase();
                let names_secret =
                    SECRET_WORDS.iter().any(|word| name.contains(word)) && !name.ends_with("_source");
                mask(value, is_secret || names_secret);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
