//! A session as one web page that needs nothing else, or its current branch as JSONL.

mod code;
mod entries;
mod escape;
mod markdown;
mod outline;
mod page;

use std::path::Path;

pub use page::html;
use pi_files::Access;
use pi_protocol::{SessionHeader, now_iso};

use crate::{Error, Result, Session, copy::Labels, error::failed_to, header, source::Source};

/// The file name for a page when the user gives none.
pub fn default_name(session: &Session) -> String {
    let file = session.path().unwrap_or(session.tree.origin());
    let stem = file.file_stem().map(|stem| stem.to_string_lossy());
    format!("pi-session-{}.html", stem.unwrap_or_else(|| session.header().id.as_str().into()))
}

/// Writes the current branch as JSONL if `path` ends in `.jsonl`, and otherwise the whole tree as a page.
///
/// It never replaces the session's own file, nor any session with a page.
pub fn write(session: &Session, path: &Path) -> Result<()> {
    let is_jsonl = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"));
    let is_own_file = path.canonicalize().is_ok_and(|target| {
        [session.path(), Some(session.tree.origin())]
            .into_iter()
            .flatten()
            .any(|own| own.canonicalize().is_ok_and(|own| own == target))
    });
    let holds_session =
        || Source::open(path).and_then(|source| header::read(&source)).is_ok_and(|start| start.is_some());
    if is_own_file || (!is_jsonl && holds_session()) {
        return Err(Error::WouldReplace(path.into()));
    }
    // Saving ends in a rename, which would put a plain file in the place of a device or a pipe.
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(pi_files::Error::invalid(path, "an export needs a regular file").into());
    }
    let content = if is_jsonl { jsonl(session)? } else { html(session).into_bytes() };
    Ok(pi_files::write_atomic(path, &content, Access::Usual)?)
}

/// The current branch, as a session file of its own.
pub fn jsonl(session: &Session) -> Result<Vec<u8>> {
    let mut out = header::line(&SessionHeader {
        timestamp: now_iso(),
        parent_session: None,
        ..session.header().clone()
    });
    let branch = session.tree.path_to(session.leaf);
    session.write_chain(&branch, Labels::Keep, &mut out).map_err(failed_to("read", session.tree.origin()))?;
    Ok(out)
}
