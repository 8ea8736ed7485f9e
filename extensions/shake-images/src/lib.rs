//! Replaces all but the newest images of each request with their paths.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use base64::prelude::*;
use pi_common::register_once;
use pi_sdk::prelude::*;

const KEPT_IMAGES: usize = 2;

/// The id of the session in which the user asked.
#[derive(Default)]
struct Shaken(String);

fn setup(pi: &mut Extension) {
    pi.require("conversation", "To find the images in each request");
    pi.require("steer", "To replace the older ones with their paths");
    pi.command("shake-images", "Send only the two newest images from now on", async |_| {
        with_state(|Shaken(id)| *id = session::state().session_id);
        register_once(|pi| pi.hook(async |context: hook::Context| shake(context)))?;
        ui::notify("Requests in this session now carry only the two newest images.");
        Ok(())
    });
}

fn shake(mut context: hook::Context) -> Result<Option<hook::Context>> {
    let is_image = |part: &Part| matches!(part, Part::Image { .. });
    let count = context.messages.iter().flat_map(|it| &it.content).filter(|part| is_image(part)).count();
    let mut surplus = count.saturating_sub(KEPT_IMAGES);
    if surplus == 0 || with_state(|Shaken(id)| *id != session::state().session_id) {
        return Ok(None);
    }

    // The file that each call of `read` opened.
    let mut sources = BTreeMap::new();
    for message in &mut context.messages {
        for part in &mut message.content {
            match part {
                Part::ToolCall { id, name, arguments, .. } if name == "read" => {
                    sources.extend(arguments["path"].as_str().map(|path| (id.clone(), PathBuf::from(path))));
                }
                Part::Image { data, mime_type } if surplus > 0 => {
                    surplus -= 1;
                    let path =
                        sources.remove(&message.tool_call_id).map_or_else(|| copy(data, mime_type), Ok)?;
                    *part = Part::text(format!("Image: {}", path.display()));
                }
                _ => {}
            }
        }
    }
    Ok(Some(context))
}

/// Saves an image that has no file. Its name follows its content, so that later requests keep the provider's cache.
fn copy(data: &str, mime_type: &str) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    data.hash(&mut hasher);
    let suffix = mime_type.strip_prefix("image/").filter(|it| it.chars().all(char::is_alphanumeric));
    let name = format!("image-{:016x}.{}", hasher.finish(), suffix.unwrap_or("img"));
    let path = env::info().temp_folder.join(name);
    if !fs::exists(&path)? {
        fs::write(&path, BASE64_STANDARD.decode(data).context("an image is not valid base64")?)?;
    }
    Ok(path)
}

extension!(setup);
