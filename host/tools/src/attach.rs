//! Files that the user adds to a prompt with `@file`.

use std::path::Path;

use pi_protocol::Image;

use crate::{
    ImageLimits, Result,
    error::refuse,
    files, images, prepare_image,
    read::{NOT_UTF8, is_binary},
    resolve_existing,
};

/// What a file adds to a prompt.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Attachment {
    /// A `<file>` element, to put before the user's words. Empty for an empty file.
    pub text: String,
    /// The picture, if the file is one.
    pub image: Option<Image>,
}

/// Loads the text or image that `typed` names, given without its `@`.
pub fn attach_file(typed: &str, cwd: &Path, limits: &ImageLimits) -> Result<Attachment> {
    let path = resolve_existing(typed, cwd);
    let bytes = files::read_all(&path, images::MAX_FILE_BYTES)?;
    let name = path.to_string_lossy().replace('"', "&quot;");
    if bytes.is_empty() {
        return Ok(Attachment::default());
    }
    if images::is_image(&bytes) {
        let prepared = match prepare_image(&bytes, limits) {
            Ok(prepared) => prepared,
            Err(error) => refuse!("Can't attach {}. {error}", path.display()),
        };
        let text = format!("<file name=\"{name}\">{}</file>\n", prepared.notes.join("\n"));
        return Ok(Attachment { text, image: Some(prepared.image) });
    }
    if is_binary(&bytes) {
        refuse!(
            "Can't attach {}: it is neither text nor an image. Name it in the prompt instead.",
            path.display()
        );
    }
    let note = if pi_files::decodes_whole(&bytes) { "" } else { NOT_UTF8 };
    Ok(Attachment {
        text: format!("<file name=\"{name}\">\n{}{note}\n</file>\n", pi_files::decode(&bytes)),
        image: None,
    })
}
