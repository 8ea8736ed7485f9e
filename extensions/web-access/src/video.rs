//! Having Gemini watch a video.

use std::path::{Path, PathBuf};

use base64::prelude::*;
use pi_sdk::prelude::*;

use crate::service::{GEMINI, split_url};

const DEFAULT_MODEL: &str = "gemini-3-flash-preview";
const DEFAULT_PROMPT: &str = "Give a summary of this video, then what is said and shown in it, with times.";
const MAX_BYTES: u64 = 50 << 20;

pub enum Video {
    YouTube(String),
    File { path: PathBuf, media_type: &'static str },
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    candidates: Vec<Candidate>,
}

#[derive(Deserialize)]
struct Candidate {
    #[serde(default)]
    content: Content,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Content {
    parts: Vec<TextPart>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TextPart {
    text: String,
}

impl Video {
    pub fn at(source: &str) -> Option<Self> {
        if let Some((host, path)) = split_url(source) {
            let is_video = match host {
                "youtube.com" | "m.youtube.com" => {
                    matches!(path.split('/').next(), Some("watch" | "shorts" | "live" | "embed"))
                }
                _ => host == "youtu.be",
            };
            return is_video.then(|| Self::YouTube(source.to_owned()));
        }
        let path = Path::new(source.strip_prefix("file://").unwrap_or(source));
        let media_type = match path.extension()?.to_str()?.to_lowercase().as_str() {
            "mp4" | "m4v" => "video/mp4",
            "mov" => "video/quicktime",
            "webm" => "video/webm",
            "avi" => "video/avi",
            "mpeg" | "mpg" => "video/mpeg",
            "wmv" => "video/wmv",
            "flv" => "video/x-flv",
            "3gp" => "video/3gpp",
            _ => return None,
        };
        Some(Self::File { path: path.to_owned(), media_type })
    }

    pub async fn describe(&self, prompt: Option<&str>, model: Option<&str>) -> Result<String> {
        let model = model.unwrap_or(DEFAULT_MODEL);
        let is_name = model.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
        ensure!(is_name, "`model` must be a name such as {DEFAULT_MODEL}.");
        let video = match self {
            Self::YouTube(url) => json!({"fileData": {"fileUri": url}}),
            Self::File { path, media_type } => {
                ensure!(
                    fs::metadata(path)?.size <= MAX_BYTES,
                    "It is over 50 MB. Ask for frames, or shorten it."
                );
                json!({"inlineData": {"mimeType": media_type, "data": BASE64_STANDARD.encode(fs::read(path)?)}})
            }
        };
        let mut body = json!({"contents": [{"role": "user", "parts": [null, {"text": prompt.unwrap_or(DEFAULT_PROMPT)}]}]});
        // Moved in, since `json!` would copy it.
        body["contents"][0]["parts"][0] = video;
        let reply: Reply = GEMINI.post(&format!("/v1beta/models/{model}:generateContent"), &body).await?;
        let text: String =
            reply.candidates.into_iter().flat_map(|it| it.content.parts).map(|it| it.text).collect();
        ensure!(!text.is_empty(), "Gemini said nothing about it. It may be private, or blocked.");
        Ok(text)
    }
}
