//! Other programs: the shell, the user's editor, the clipboard and the browser.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use pi_protocol::Image;
use pi_protocol::client::Error;

use super::App;
use crate::clipboard::{self, Held};
use crate::terminal::Stop;
use crate::text::format;

const IMAGE_ENDINGS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
const MAX_IMAGE_BYTES: u64 = 64 << 20;

impl App {
    pub(super) fn suspend(&mut self) {
        let result = self.terminal.suspend(Stop::Group);
        self.after_takeover(result);
    }

    pub(super) fn edit_externally(&mut self) {
        let variables = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| std::env::var(name).ok());
        let choices = self.context.settings.external_editor.clone().into_iter().chain(variables);
        let command = choices.into_iter().find(|command| !command.trim().is_empty()).unwrap_or("nano".into());
        self.terminal.hand_back();
        let edited = edit_with(&command, &self.editor.draft().expanded());
        let result = self.terminal.take_over();
        self.after_takeover(result);
        match edited {
            Ok(text) => self.set_editor_text(text.trim_end_matches(['\r', '\n'])),
            Err(error) => self.complain(format!(
                "Your text is unchanged, because `{command}` failed: {error}. The externalEditor setting or $EDITOR names the editor."
            )),
        }
    }

    pub(super) fn copy(&mut self, text: String) {
        let size = format::count(text.chars().count(), "character");
        self.spawn_blocking(
            move |_| clipboard::copy(&text),
            move |app, request| {
                request.inspect(|request| app.write(request));
                app.flash(format!("Copied {size}"));
            },
        );
    }

    pub(super) fn paste_clipboard(&mut self) {
        self.spawn_blocking(
            |_| clipboard::read(),
            |app, held| match held {
                Ok(Held::Text(text)) => {
                    app.editor.paste(&text);
                    app.tell_editor_view();
                }
                Ok(Held::Png(bytes)) => app.spawn_blocking(
                    move |client| client.prepare_image(&bytes),
                    |app, image| app.on_success(image, App::attach_image),
                ),
                Err(error) => app.complain(format!(
                    "Can't read the clipboard ({error}). Use your terminal's own paste key."
                )),
            },
        );
    }

    fn attach_image(&mut self, image: Image) {
        self.editor.attach_image(image);
        self.tell_editor_view();
    }

    /// Dropping an image on the terminal pastes its path. The path stays, and the image is attached too.
    pub(super) fn paste(&mut self, text: &str) {
        self.completer.close();
        self.editor.paste(text);
        let Some(path) = dropped_image(text) else { return };
        let pasted = text.trim().to_owned();
        self.spawn_blocking(
            move |client| client.prepare_image(&std::fs::read(path).map_err(Error::new)?),
            move |app, image| match image {
                Ok(image) if app.editor.text().contains(&pasted) => {
                    app.editor.paste(" ");
                    app.attach_image(image);
                }
                Ok(_) => {}
                Err(error) => app.flash(format!("Not attached: {error}")),
            },
        );
    }

    /// Where there is no browser to open, as over SSH, the address is copied instead. Says whether it was opened.
    pub(super) fn open_in_browser(&mut self, address: &str) -> bool {
        let has_display = !cfg!(target_os = "linux")
            || ["DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"]
                .iter()
                .any(|name| std::env::var_os(name).is_some());
        let can_open =
            has_display && !crate::terminal::is_remote() && crate::markdown::is_web_address(address);
        let is_open = can_open && open::that_detached(address).is_ok();
        if !is_open {
            self.copy(address.into());
        }
        is_open
    }
}

fn edit_with(command: &str, text: &str) -> io::Result<String> {
    let words = shlex::split(command).unwrap_or_default();
    let (program, arguments) =
        words.split_first().ok_or_else(|| io::Error::other("its quotes don't match"))?;
    let file = tempfile::Builder::new().prefix("pi-prompt-").suffix(".md").tempfile()?;
    std::fs::write(&file, text)?;
    let status = Command::new(program).args(arguments).arg(file.path()).status()?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    Ok(pi_files::read_text(file.path()).map_err(io::Error::other)?.unwrap_or_default())
}

/// The image file that a paste names, plainly or quoted for a shell.
fn dropped_image(text: &str) -> Option<PathBuf> {
    let text = Some(text.trim()).filter(|text| text.len() < 1_000)?;
    let unquoted = shlex::split(text).and_then(|words| <[String; 1]>::try_from(words).ok());
    let path = unquoted.map_or_else(|| PathBuf::from(text), |[word]| word.into());
    let is_image =
        path.is_absolute() && IMAGE_ENDINGS.contains(&path.extension()?.to_ascii_lowercase().to_str()?);
    (is_image && path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_IMAGE_BYTES))
        .then_some(path)
}
