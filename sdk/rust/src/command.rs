//! What the user invokes: commands, shortcuts and flags.

use anyhow::Result;

use crate::Extension;
use crate::bindings::wit::manifest::{self, Flag, FlagKind, Offer, Shortcut};
use crate::extension::{Handler, handler};

impl Extension {
    /// Adds `/name`. The handler gets the text after the name; an error is shown to the user.
    pub fn command(
        &mut self,
        name: &str,
        description: &str,
        run: impl AsyncFn(String) -> Result<()> + 'static,
    ) -> &mut Command {
        let (name, description) = (name.to_owned(), description.to_owned());
        self.commands.push_mut(Command { name, description, run: handler(run), complete: None })
    }

    /// Binds a key, such as `ctrl+alt+m`, while the editor has the focus.
    pub fn shortcut(&mut self, key: &str, description: &str, run: impl AsyncFn() -> Result<()> + 'static) {
        self.offers.push(shortcut_offer(key, description));
        self.shortcuts.push((key.to_owned(), handler(async move |()| run().await)));
    }

    /// Adds `--name` to pi's command line. Read it with [`env::switch`](crate::env::switch).
    pub fn switch(&mut self, name: &str, description: &str) {
        self.add_flag(name, description, FlagKind::Switch(None));
    }

    /// Adds `--name VALUE` to pi's command line. Read it with [`env::flag`](crate::env::flag).
    pub fn flag(&mut self, name: &str, description: &str, default: Option<&str>) {
        self.add_flag(name, description, FlagKind::Text(default.map(str::to_owned)));
    }

    fn add_flag(&mut self, name: &str, description: &str, kind: FlagKind) {
        self.offers.push(Offer::Flag(Flag {
            name: name.to_owned(),
            description: description.to_owned(),
            kind,
        }));
    }
}

pub(crate) fn shortcut_offer(key: &str, description: &str) -> Offer {
    Offer::Shortcut(Shortcut { key: key.to_owned(), description: description.to_owned() })
}

/// A command that has been added, for its optional settings.
pub struct Command {
    pub(crate) name: String,
    description: String,
    pub(crate) run: Handler<String, ()>,
    pub(crate) complete: Option<Handler<String, Vec<Completion>>>,
}

impl Command {
    /// Suggests arguments, given what has been typed after the name.
    pub fn complete(
        &mut self,
        complete: impl AsyncFn(String) -> Result<Vec<Completion>> + 'static,
    ) -> &mut Self {
        self.complete = Some(handler(complete));
        self
    }

    /// Suggests those of these arguments that start with what has been typed.
    pub fn choices(&mut self, choices: &'static [&'static str]) -> &mut Self {
        self.complete(async move |typed| {
            Ok(choices
                .iter()
                .filter(|choice| choice.starts_with(&typed))
                .map(|it| Completion::new(*it))
                .collect())
        })
    }

    pub(crate) fn offer(&self) -> Offer {
        let (name, description) = (self.name.clone(), self.description.clone());
        Offer::Command(manifest::Command { name, description, completes: self.complete.is_some() })
    }
}

shapes! {
    /// One suggestion in the editor's completion list.
    pub struct Completion {
        /// The text to insert.
        pub value: String,
        pub label: String,
        pub description: Option<String>,
    }
}

impl Completion {
    /// A suggestion that shows the text it inserts.
    pub fn new(value: impl Into<String>) -> Self {
        let value = value.into();
        Self { label: value.clone(), value, description: None }
    }

    /// Adds a note beside it.
    pub fn described(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }
}
