//! A small model for llama.cpp: SmolLM2, by Hugging Face, under the Apache 2.0 licence.

mod gguf;

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

pub const NAME: &str = "SmolLM2-135M-Instruct";

/// The model's file in `tools`, fetched and converted if it isn't there.
pub fn obtain(sh: &Shell, tools: &Path) -> Result<PathBuf> {
    let model = tools.join(format!("{NAME}.gguf"));
    if !model.exists() {
        let download = sh.create_dir(tools.join(NAME))?;
        for file in ["config.json", "tokenizer.json", "model.safetensors"] {
            let url = format!("https://huggingface.co/HuggingFaceTB/{NAME}/resolve/main/{file}");
            cmd!(sh, "curl --fail --location --retry 3 --no-progress-meter --output {download}/{file} {url}")
                .run()?;
        }
        let converted = download.join("model.gguf");
        sh.write_file(&converted, gguf::convert(&download, include_str!("chat.jinja"))?)?;
        std::fs::rename(converted, &model)?;
        sh.remove_path(download)?;
    }
    Ok(model)
}
