//! The prompts of a command line: piped text, `@file`s and messages.

use std::io::{IsTerminal, Read, stdin};

use anyhow::{Context, ensure};
use pi_harness::{Conversation, prelude::Prompt};
use pi_protocol::{Image, extension::FlagKind};

use crate::{Environment, argv::ExtensionFlag};

const MAX_PIPED_BYTES: u64 = 64 << 20;

pub struct Inputs {
    /// What goes before the first message.
    attached: String,
    images: Vec<Image>,
    messages: Vec<String>,
    flags: Vec<ExtensionFlag>,
}

impl Inputs {
    pub fn read(
        words: Vec<String>,
        flags: Vec<ExtensionFlag>,
        conversation: &Conversation,
        environment: &Environment,
    ) -> anyhow::Result<Self> {
        let (files, messages): (Vec<_>, Vec<_>) = words.into_iter().partition(|word| word.starts_with('@'));
        let mut inputs = Self { attached: piped_text()?, images: Vec::new(), messages, flags };
        for file in files {
            let file =
                pi_tools::attach_file(&file[1..], &environment.folders.cwd, &conversation.image_limits())?;
            inputs.attached += &file.text;
            inputs.images.extend(file.image);
        }
        Ok(inputs)
    }

    /// The prompts in order. A word after an extension's flag is one too, if that flag takes no value.
    pub fn prompts(mut self, conversation: &Conversation) -> Vec<Prompt> {
        let offers = conversation.extension_host().flags();
        for flag in self.flags.into_iter().rev() {
            let is_switch = offers
                .iter()
                .any(|offer| offer.name == flag.name && matches!(offer.kind, FlagKind::Switch(_)));
            if let Some((index, word)) = flag.prompt_index.zip(flag.value).filter(|_| is_switch) {
                self.messages.insert(index.min(self.messages.len()), word);
            }
        }
        let mut messages = self.messages.into_iter().filter(|message| !message.trim().is_empty());
        let text = messages
            .next()
            .map_or_else(|| self.attached.trim_end().into(), |first| self.attached.clone() + &first);
        let first = (!text.is_empty()).then(|| Prompt { images: self.images, ..text.into() });
        first.into_iter().chain(messages.map(Prompt::from)).collect()
    }
}

fn piped_text() -> anyhow::Result<String> {
    if stdin().is_terminal() {
        return Ok(String::new());
    }
    let mut bytes = Vec::new();
    stdin().take(MAX_PIPED_BYTES + 1).read_to_end(&mut bytes).context("Can't read the piped input")?;
    let limit = MAX_PIPED_BYTES >> 20;
    ensure!(
        bytes.len() as u64 <= MAX_PIPED_BYTES,
        "The piped input is over {limit} MiB. Save it, and name the file in the prompt."
    );
    Ok(match pi_files::decode(&bytes).trim_end() {
        "" => String::new(),
        text => format!("{text}\n\n"),
    })
}
