//! The system clipboard. Its calls can block, so they run off the drawing thread.

use std::io::Cursor;

use arboard::Clipboard;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::{ImageFormat, RgbaImage};
use parking_lot::Mutex;

/// Kept, because on Linux copied text lasts only as long as its owner.
static CLIPBOARD: Mutex<Option<Clipboard>> = Mutex::new(None);

static LAST_COPIED: Mutex<Option<String>> = Mutex::new(None);

/// What the clipboard holds.
pub enum Held {
    Png(Vec<u8>),
    Text(String),
}

fn with_clipboard<T>(
    action: impl FnOnce(&mut Clipboard) -> Result<T, arboard::Error>,
) -> Result<T, arboard::Error> {
    let mut kept = CLIPBOARD.lock();
    let clipboard = kept.take().map_or_else(Clipboard::new, Ok)?;
    action(kept.insert(clipboard))
}

/// Copies `text`. Where only the terminal can reach the user's clipboard, returns the sequence that asks it to.
pub fn copy(text: &str) -> Option<String> {
    let is_copied = with_clipboard(|clipboard| clipboard.set_text(text)).is_ok();
    let is_forced = std::env::var_os("PI_CLIPBOARD_OSC52").is_some_and(|value| value == "1");
    *LAST_COPIED.lock() = is_copied.then(|| text.into());
    (!is_copied || is_forced || crate::terminal::is_remote()).then(|| request(text))
}

fn request(text: &str) -> String {
    format!("\x1b]52;c;{}\x07", STANDARD.encode(text))
}

/// Keeps copied text from ending with the process, as it would on Linux: the desktop's clipboard manager is
/// offered it, and the sequence returned offers it to the terminal.
pub fn leave() -> Option<String> {
    let copied = LAST_COPIED.lock().take().filter(|_| cfg!(target_os = "linux"))?;
    let mut clipboard = CLIPBOARD.lock().take()?;
    (clipboard.get_text().ok()? == copied).then(|| request(&copied))
}

pub fn read() -> Result<Held, arboard::Error> {
    with_clipboard(|clipboard| {
        let Ok(image) = clipboard.get_image() else { return clipboard.get_text().map(Held::Text) };
        let mut png = Vec::new();
        RgbaImage::from_raw(image.width as u32, image.height as u32, image.bytes.into_owned())
            .and_then(|pixels| pixels.write_to(&mut Cursor::new(&mut png), ImageFormat::Png).ok())
            .ok_or(arboard::Error::ConversionFailure)?;
        Ok(Held::Png(png))
    })
}
