//! Lets the user choose which skills the model is told about.

mod front_matter;

use std::path::Path;

use pi_sdk::prelude::*;
use registry::Skill;

const HIDDEN: &str = "disable-model-invocation";
const FOLDERS: [&str; 4] = ["$AGENT/skills", "~/.agents/skills", ".pi/skills", ".agents/skills"];

fn setup(pi: &mut Extension) {
    pi.require("steer", "To reload the skills after a change");
    for folder in FOLDERS {
        pi.optional(&format!("write:{folder}"), "To read and change the front matter of the skills there");
    }
    pi.command("skill-visibility", "Choose which skills the model is told about", async |_| choose().await);
}

async fn choose() -> Result<()> {
    let mut skills: Vec<Skill> = registry::skills().into_iter().filter(is_for_users).collect();
    if skills.is_empty() {
        ui::notify("No skills are loaded.");
        return Ok(());
    }
    if !env::has_ui() {
        ui::notify(format!(
            "{}\nRun /skill-visibility in the terminal to change them.",
            rows(&skills).join("\n")
        ));
        return Ok(());
    }
    let mut has_changed = false;
    while let Some(index) = ui::select("Choose a skill to switch, or Escape to leave", &rows(&skills)).await {
        let skill = &mut skills[index];
        match set_hidden(&skill.file_path, !skill.disable_model_invocation) {
            Ok(()) => {
                skill.disable_model_invocation ^= true;
                has_changed = true;
            }
            Err(error) => ui::error(format!("Cannot change {}: {error:#}", skill.file_path.display())),
        }
    }
    if has_changed { steering::reload() } else { Ok(()) }
}

/// A skill that can't be read is listed, so that choosing it names the missing grant.
fn is_for_users(skill: &Skill) -> bool {
    let text = fs::read_to_string(&skill.file_path).unwrap_or_default();
    front_matter::value(&text, "user-invokable") != Some("false")
}

fn rows(skills: &[Skill]) -> Vec<String> {
    let state = |skill: &Skill| if skill.disable_model_invocation { "hidden" } else { "discoverable" };
    skills.iter().map(|skill| format!("{}: {}", skill.name, state(skill))).collect()
}

/// Saves the file in the encoding that it had.
fn set_hidden(path: &Path, hidden: bool) -> Result<()> {
    let text =
        front_matter::set(&fs::read_to_string(path)?, HIDDEN, hidden).context("it has no front matter")?;
    let marked = format!("\u{feff}{text}");
    let bytes = match fs::read_at(path, 0, 2)?.as_slice() {
        [0xFF, 0xFE] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xFE, 0xFF] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [0xEF, 0xBB] => marked.into_bytes(),
        _ => text.into_bytes(),
    };
    fs::write(path, bytes)
}

extension!(setup);
