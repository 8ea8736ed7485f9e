//! Switching the terminal's modes on and, whatever happens, off again.

use std::io::{self, Write};
use std::sync::{Mutex, Once, PoisonError};

use super::unix::Output;
use crate::TuiMode;

/// Asks for the background colour. The reply comes in with the keys, so nothing waits for it.
pub const QUERY_BACKGROUND: &str = "\x1b]11;?\x07";

/// The alternate screen, and mouse buttons, drags and wheel in SGR form.
const FULLSCREEN_ON: &str = "\x1b[?1049h\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const FULLSCREEN_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l\x1b[?1049l";
/// Bracketed paste, light and dark reports, both protocols for modified keys, no wrapping at the edge,
/// and the window title saved. Terminals ignore the ones they lack.
const COMMON_ON: &str = "\x1b[?2004h\x1b[?2031h\x1b[>4;2m\x1b[>5u\x1b[?7l\x1b[22;0t";
const COMMON_OFF: &str = "\x1b[23;0t\x1b[?7h\x1b[<u\x1b[>4;0m\x1b[?2031l\x1b[?2004l\x1b[0m\x1b[?25h";

/// The name of threads whose panic is expected now and then, and dealt with by whoever started them.
pub const EXPENDABLE_THREAD: &str = "expendable";

static ACTIVE: Mutex<Option<TuiMode>> = Mutex::new(None);

pub fn enter(mode: TuiMode) -> io::Result<()> {
    static HOOK: Once = Once::new();
    HOOK.call_once(end_on_panic);
    let mut active = ACTIVE.lock().unwrap_or_else(PoisonError::into_inner);
    crossterm::terminal::enable_raw_mode()?;
    *active = Some(mode);
    // Kitty's keyboard mode belongs to a screen, so the screen is switched first.
    let screen = if mode == TuiMode::Fullscreen { FULLSCREEN_ON } else { "" };
    Output.write_all([screen, COMMON_ON].concat().as_bytes())
}

pub fn is_active() -> bool {
    ACTIVE.lock().unwrap_or_else(PoisonError::into_inner).is_some()
}

/// Restores the terminal, and says whether there was anything to restore.
pub fn leave() -> bool {
    let mut active = ACTIVE.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(mode) = active.take() else { return false };
    let screen = if mode == TuiMode::Fullscreen { FULLSCREEN_OFF } else { "" };
    // Both fail only when the terminal is gone.
    Output.write_all([COMMON_OFF, screen].concat().as_bytes()).ok();
    crossterm::terminal::disable_raw_mode().ok();
    true
}

/// A panic on any other thread restores the terminal, so that its message can be read, and ends the process.
fn end_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() == Some(EXPENDABLE_THREAD) {
            return;
        }
        let was_active = leave();
        report(panic);
        if was_active {
            std::process::exit(101);
        }
    }));
}
