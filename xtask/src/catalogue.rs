//! Regenerates the model catalogue from two MIT-licensed data sets, pi-ai's and LiteLLM's.
//!
//! Needs npm, and `python3` with pip. It writes one file per provider, with one chat model a line: id, name
//! and the rest as JSON, separated by tabs, so that the host can search without parsing. Decision and image
//! models share one file.

mod entry;
mod litellm;
mod pi_ai;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use entry::Entry;
use litellm::LiteLlm;

const OUTPUT: &str = "host/providers/src/catalogue/models";
const PI_AI: &str = "@earendil-works/pi-ai";

/// Where LiteLLM lists a provider's models. It adds those that pi-ai lacks, and the prices of service tiers.
struct Supplement {
    provider: &'static str,
    litellm: &'static [&'static str],
    /// Which of its ids the provider serves through the APIs that we speak.
    keep: fn(&str) -> bool,
}

const fn all_of(provider: &'static str, litellm: &'static [&'static str]) -> Supplement {
    Supplement { provider, litellm, keep: |_| true }
}

const SUPPLEMENTS: &[Supplement] = &[
    Supplement { keep: |id| !id.contains('/'), ..all_of("amazon-bedrock", &["bedrock_converse"]) },
    all_of("anthropic", &["anthropic"]),
    Supplement { keep: is_openai, ..all_of("azure", &["azure"]) },
    all_of("baseten", &["baseten"]),
    all_of("cerebras", &["cerebras"]),
    all_of("cloudflare-workers-ai", &["cloudflare"]),
    all_of("deepseek", &["deepseek"]),
    Supplement { keep: |id| id.starts_with("accounts/"), ..all_of("fireworks", &["fireworks_ai"]) },
    all_of("google", &["gemini"]),
    Supplement {
        keep: |id| id.starts_with("gemini"),
        ..all_of("google-vertex", &["vertex_ai-language-models", "vertex_ai"])
    },
    all_of("groq", &["groq"]),
    all_of("meta", &["meta"]),
    all_of("minimax", &["minimax"]),
    all_of("mistral", &["mistral"]),
    all_of("moonshotai", &["moonshot"]),
    Supplement { keep: is_openai, ..all_of("openai", &["openai"]) },
    // The plan serves few of these, but counts them at the same prices.
    Supplement { keep: |_| false, ..all_of("openai-codex", &["openai"]) },
    all_of("together", &["together_ai"]),
    Supplement { keep: |id| !id.contains("beta"), ..all_of("xai", &["xai"]) },
];

/// Words in the ids of models that cannot drive a coding agent.
const NOT_FOR_CODING: &[&str] =
    &["audio", "realtime", "-tts", "-live", "robotics", "search-api", "computer-use"];

fn is_openai(id: &str) -> bool {
    ["gpt-", "o1", "o3", "o4", "codex"].iter().any(|family| id.starts_with(family))
}

/// Downloads the data sets and rewrites the catalogue.
pub fn run(shell: &Shell) -> Result<()> {
    let scratch = shell.create_temp_dir()?;
    let (litellm_dir, litellm_release) = download_wheel(shell, scratch.path(), "litellm")?;
    let (pi_ai_dir, pi_ai_release) = download_package(shell, scratch.path())?;
    let litellm = LiteLlm::read(&litellm_dir.join("litellm/model_prices_and_context_window_backup.json"))?;

    let output = Path::new(OUTPUT);
    let mut special_lines = String::new();
    for file in shell.read_dir(pi_ai_dir.join("package/dist/providers/data"))? {
        let provider = file.file_stem().unwrap_or_default().to_string_lossy();
        if provider.starts_with('.') {
            continue;
        }
        let (chat, special): (Vec<_>, Vec<_>) = pi_ai::entries(&file)?.into_iter().partition(Entry::is_chat);
        ensure!(chat.len() + special.len() > 0, "the data sets list no model for {provider}");
        for entry in special {
            special_lines += &format!("{provider}\t{}\n", serde_json::to_string(&entry)?);
        }
        let lines: Result<String> =
            supplemented(&provider, chat, &litellm).into_values().map(Entry::into_line).collect();
        shell.write_file(output.join(format!("{provider}.tsv")), lines?)?;
    }
    shell.write_file(output.join("decision-and-image.tsv"), special_lines)?;
    shell.write_file(output.join("VERSIONS"), format!("{PI_AI} {pi_ai_release}\n{litellm_release}\n"))?;
    Ok(())
}

fn supplemented(provider: &str, chat: Vec<Entry>, litellm: &LiteLlm) -> BTreeMap<String, Entry> {
    let mut entries = BTreeMap::from_iter(chat.into_iter().map(|entry| (entry.id.clone(), entry)));
    let Some(supplement) = SUPPLEMENTS.iter().find(|supplement| supplement.provider == provider) else {
        return entries;
    };
    for mut more in litellm.entries(supplement.litellm) {
        if let Some(known) = entries.get_mut(&more.id) {
            known.service_tiers = more.service_tiers;
        } else if (supplement.keep)(&more.id) && !NOT_FOR_CODING.iter().any(|word| more.id.contains(word)) {
            more.assume_safe_values();
            entries.insert(more.id.clone(), more);
        }
    }
    entries
}

/// Unpacks the newest wheel of `package`, and returns its folder and its name with the version.
fn download_wheel(shell: &Shell, scratch: &Path, package: &str) -> Result<(PathBuf, String)> {
    let folder = scratch.join(package);
    cmd!(
        shell,
        "python3 -m pip download -q --no-deps --only-binary :all: --python-version 3.13 -d {folder} {package}"
    )
    .run()?;
    let wheel =
        shell.read_dir(&folder)?.pop().with_context(|| format!("pip fetched no wheel of {package}"))?;
    cmd!(shell, "python3 -m zipfile -e {wheel} {folder}").run()?;
    let file_name = wheel.file_name().unwrap_or_default().to_string_lossy();
    Ok((folder, file_name.split('-').take(2).collect::<Vec<_>>().join(" ")))
}

/// Unpacks pi-ai at the release of pi that the tests compare with, and returns its folder and that version.
fn download_package(shell: &Shell, scratch: &Path) -> Result<(PathBuf, String)> {
    let tools: serde_json::Value = serde_json::from_str(&shell.read_file("tests/tools/package.json")?)?;
    let version = tools["dependencies"]["@earendil-works/pi-coding-agent"].as_str();
    let version = version.context("tests/tools/package.json names no release of pi")?;
    let folder = shell.create_dir(scratch.join("pi-ai"))?;
    let archive = cmd!(shell, "npm pack --silent --pack-destination {folder} {PI_AI}@{version}").read()?;
    cmd!(shell, "tar -xzf {folder}/{archive} -C {folder}").run()?;
    Ok((folder, version.into()))
}
