//! Summaries for the session picker, from as little of each file as will do.
//!
//! The first prompt is near the start of a file, but a name may be given anywhere. Each listing reads both ends
//! of every file, searches a bounded amount of the middles, newest first, and remembers how far it got.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use memchr::memmem::Finder;
use pi_files::Access;
use pi_protocol::{Entry, EntryBody, Message, SessionHeader, SessionSummary, json};
use serde::{Deserialize, Serialize};

use crate::{envelope, header, session::name_in, source::Source, store::Candidate};

const TAIL_BYTES: u64 = 16 << 10;
const MAX_HEAD_BYTES: u64 = 1 << 20;
const SEARCH_BYTES_PER_LISTING: u64 = 128 << 20;
const PREVIEW_CHARS: usize = 1000;
const FORMAT_VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Remembered {
    version: u32,
    files: BTreeMap<String, Search>,
}

/// The latest name in the first `offset` bytes of the session `id`.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Search {
    id: String,
    offset: u64,
    name: Option<String>,
}

pub struct Lister {
    memory_file: PathBuf,
    remembered: Remembered,
    budget: u64,
    names: Finder<'static>,
    prompts: Finder<'static>,
}

impl Lister {
    pub fn new(agent_dir: &Path) -> Self {
        let memory_file = agent_dir.join("session-names.json");
        let remembered = fs::read(&memory_file)
            .ok()
            .and_then(|bytes| json::from_slice::<Remembered>(&bytes).ok())
            .filter(|remembered| remembered.version == FORMAT_VERSION)
            .unwrap_or(Remembered { version: FORMAT_VERSION, ..Remembered::default() });
        let (names, prompts) = (Finder::new(r#""session_info""#), Finder::new(r#""user""#));
        Self { memory_file, remembered, budget: SEARCH_BYTES_PER_LISTING, names, prompts }
    }

    pub fn list(
        mut self,
        files: Vec<Candidate>,
        wanted: impl Fn(&SessionHeader) -> bool,
    ) -> Vec<SessionSummary> {
        let summaries = files.into_iter().filter_map(|file| self.summarise(file, &wanted).ok()?).collect();
        if self.budget < SEARCH_BYTES_PER_LISTING {
            self.remembered.files.retain(|path, _| Path::new(path).exists());
            // Failing to remember only means searching again next time.
            let _ = pi_files::write_atomic(
                &self.memory_file,
                json::to_string(&self.remembered).as_bytes(),
                Access::Private,
            );
        }
        summaries
    }

    fn summarise(
        &mut self,
        Candidate { path, modified }: Candidate,
        wanted: impl Fn(&SessionHeader) -> bool,
    ) -> io::Result<Option<SessionSummary>> {
        let source = Source::open(&path)?;
        let Some(start) = header::read(&source)?.filter(|start| wanted(&start.header)) else {
            return Ok(None);
        };
        let mut search = Search { id: start.header.id.clone(), offset: start.offset, name: None };
        let first_message = self.first_prompt(&source, &mut search)?.unwrap_or_default();
        let name = self.latest_name(&path, &source, search)?;
        let SessionHeader { id, cwd, parent_session, .. } = start.header;
        Ok(Some(SessionSummary {
            path,
            id,
            cwd,
            name,
            parent_session,
            first_message,
            modified,
            bytes: source.len(),
        }))
    }

    fn first_prompt(&self, source: &Source, search: &mut Search) -> io::Result<Option<String>> {
        let mut lines = source.lines_from(search.offset);
        while search.offset < MAX_HEAD_BYTES
            && let Some(line) = lines.next_line()?
        {
            search.offset = line.range.end;
            self.note_name(line.bytes, search);
            if self.prompts.find(line.bytes).is_some()
                && let Ok(WithMessage { message: Message::User(prompt) }) = envelope::decode(line.bytes)
            {
                return Ok(Some(prompt.content.text().chars().take(PREVIEW_CHARS).collect()));
            }
        }
        Ok(None)
    }

    fn latest_name(
        &mut self,
        path: &Path,
        source: &Source,
        mut search: Search,
    ) -> io::Result<Option<String>> {
        let key = path.to_string_lossy();
        let still_holds =
            |known: &&Search| known.id == search.id && (search.offset..=source.len()).contains(&known.offset);
        if let Some(known) = self.remembered.files.get(&*key).filter(still_holds) {
            search = known.clone();
        }
        let tail = source.len().saturating_sub(TAIL_BYTES);
        if search.offset < tail && self.budget > 0 {
            let from = search.offset;
            self.search_to(tail.min(from + self.budget), source, &mut search)?;
            self.budget = self.budget.saturating_sub(search.offset - from);
            self.remembered.files.insert(key.into(), search.clone());
        }
        search.offset = search.offset.max(tail);
        self.search_to(source.len(), source, &mut search)?;
        Ok(search.name)
    }

    fn search_to(&self, end: u64, source: &Source, search: &mut Search) -> io::Result<()> {
        let mut lines = source.lines_from(search.offset);
        while search.offset < end
            && let Some(line) = lines.next_line()?
        {
            search.offset = line.range.end;
            self.note_name(line.bytes, search);
        }
        Ok(())
    }

    fn note_name(&self, line: &[u8], search: &mut Search) {
        if self.names.find(line).is_some()
            && let Ok(entry @ Entry { body: EntryBody::SessionInfo { .. }, .. }) = envelope::decode(line)
        {
            search.name = name_in(&entry);
        }
    }
}

/// The text of every prompt and reply in a session's file, with a line break after each.
pub fn dialogue(path: &Path) -> io::Result<String> {
    let source = Source::open(path)?;
    let roles = [r#""user""#, r#""assistant""#].map(Finder::new);
    let (mut lines, mut text) = (source.lines_from(0), String::new());
    while let Some(line) = lines.next_line()? {
        if roles.iter().any(|role| role.find(line.bytes).is_some()) {
            match envelope::decode(line.bytes) {
                Ok(WithMessage { message: Message::User(prompt) }) => text += &prompt.content.text(),
                Ok(WithMessage { message: Message::Assistant(reply) }) => text += &reply.text(),
                _ => continue,
            }
            text.push('\n');
        }
    }
    Ok(text)
}

/// A message entry of any format version.
#[derive(Deserialize)]
struct WithMessage {
    message: Message,
}
