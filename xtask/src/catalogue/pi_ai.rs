//! Reads the model data that `@earendil-works/pi-ai` publishes, which covers every provider.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::entry::Entry;

/// Switches for features that no codec here uses.
const UNUSED_SWITCHES: [&str; 7] = [
    "allowedFallbackModels",
    "supportsAdditionalTools",
    "supportsMidConvoSystemMessages",
    "supportsMidConvoToolAdditions",
    "supportsMidConvoToolChanges",
    "supportsTemperature",
    "supportsToolSearch",
];

/// The models of every type in one provider's file, which groups them by API.
pub fn entries(file: &Path) -> Result<Vec<Entry>> {
    let reading = || format!("reading {}", file.display());
    let by_api: BTreeMap<String, BTreeMap<String, Entry>> =
        serde_json::from_slice(&std::fs::read(file).with_context(reading)?).with_context(reading)?;
    let mut entries = Vec::from_iter(by_api.into_values().flat_map(BTreeMap::into_values));
    for entry in &mut entries {
        entry.compat.retain(|name, _| !UNUSED_SWITCHES.contains(&name.as_str()));
    }
    Ok(entries)
}
