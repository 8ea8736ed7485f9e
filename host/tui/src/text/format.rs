//! Numbers, times and paths as the interface spells them.

use std::path::Path;
use std::time::Duration;

/// `950`, `9.5k`, `95k`, `9.5M`.
pub fn tokens(count: u64) -> String {
    let amount = count as f64;
    match count {
        0..1_000 => count.to_string(),
        1_000..9_950 => format!("{:.1}k", amount / 1e3),
        9_950..999_500 => format!("{:.0}k", amount / 1e3),
        _ => format!("{:.1}M", amount / 1e6).replace(".0", ""),
    }
}

/// `1 line`, `2 lines`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `4s`, `2m 05s`, `1h 02m`.
pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// How long ago, in the largest unit that fits.
pub fn age(age: Duration) -> String {
    const UNITS: [(u64, &str); 5] =
        [(31_536_000, "y"), (2_592_000, "mo"), (86_400, "d"), (3_600, "h"), (60, "m")];
    let unit = UNITS.into_iter().find(|(seconds, _)| age.as_secs() >= *seconds);
    unit.map_or("now".into(), |(seconds, name)| format!("{}{name}", age.as_secs() / seconds))
}

/// The path with `~` for the home folder.
pub fn home_path(path: &Path) -> String {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) if rest.as_os_str().is_empty() => "~".into(),
        Some(rest) => format!("~/{}", rest.display()),
        None => path.display().to_string(),
    }
}

/// The path as seen from `cwd` when it lies inside it.
pub fn short_path(path: &Path, cwd: &Path) -> String {
    match path.strip_prefix(cwd) {
        Ok(rest) if !rest.as_os_str().is_empty() => rest.display().to_string(),
        _ => home_path(path),
    }
}

/// The start of a text, on one line.
pub fn excerpt(text: &str) -> String {
    const LIMIT: usize = 300;
    text[..text.floor_char_boundary(LIMIT)].split_whitespace().collect::<Vec<_>>().join(" ")
}
