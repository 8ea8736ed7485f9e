//! What a server offers. It is kept on disk, so that searching starts no server.

use std::collections::HashSet;
use std::path::PathBuf;

use pi_sdk::prelude::*;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::connection::{Connection, Refusal};
use crate::files::Listed;

const MAX_PAGES: usize = 1000;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Catalogue {
    pub instructions: Option<String>,
    pub tools: Vec<Item>,
    pub resources: Vec<Item>,
    pub prompts: Vec<Item>,
}

/// A tool, a resource or a prompt.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub name: String,
    pub description: Option<String>,
    #[serde(default)]
    pub input_schema: Value,
    /// A resource's.
    pub uri: Option<String>,
}

impl Item {
    /// The description's first line, cut short.
    pub fn summary(&self) -> String {
        let first = self.description.as_deref().unwrap_or_default().trim().lines().next().unwrap_or_default();
        match first.char_indices().nth(120) {
            Some((end, _)) => format!("{}…", &first[..end]),
            None => first.to_owned(),
        }
    }
}

impl Catalogue {
    pub async fn fetch(connection: &Connection) -> Result<Self> {
        let extra = async |kind| match list(connection, kind).await {
            // Some servers announce these and then refuse to list them. Their tools still work.
            Err(error) if error.is::<Refusal>() => Ok(Vec::new()),
            outcome => outcome,
        };
        let (tools, resources, prompts) =
            pi_sdk::futures::try_join!(list(connection, "tools"), extra("resources"), extra("prompts"))?;
        Ok(Self { instructions: connection.greeting.instructions.clone(), tools, resources, prompts })
    }

    pub fn cached(server: &Listed) -> Option<Self> {
        serde_json::from_slice(&fs::read(cache_file(server)).ok()?).ok()
    }

    pub fn save(&self, server: &Listed) {
        if let Err(error) = fs::write(cache_file(server), json!(self).to_string()) {
            env::log(env::Level::Warning, format!("The tools of {} are not cached: {error:#}", server.name));
        }
    }
}

async fn list<T: DeserializeOwned>(connection: &Connection, kind: &str) -> Result<Vec<T>> {
    let (mut items, mut params, mut cursors) = (Vec::new(), json!({}), HashSet::new());
    while connection.greeting.capabilities.contains_key(kind) {
        let page: Value = connection.request(&format!("{kind}/list"), params).await?;
        items.extend(page[kind].as_array().into_iter().flatten().filter_map(|it| T::deserialize(it).ok()));
        let Some(cursor) = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) else { break };
        ensure!(
            cursors.insert(cursor.to_owned()) && cursors.len() < MAX_PAGES,
            "its list of {kind} never ends"
        );
        params = json!({"cursor": cursor});
    }
    Ok(items)
}

fn cache_file(server: &Listed) -> PathBuf {
    let key = fingerprint(&(&server.name, &server.source, &server.definition.address));
    env::info().data_folder.join(format!("catalogues/{key}.json"))
}

/// 32 hexadecimal digits that stand for a value.
pub fn fingerprint(value: &impl Serialize) -> String {
    Sha256::digest(json!(value).to_string())[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
