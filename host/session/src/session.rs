//! One open session: its tree, its leaf and its file.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::Arc,
};

use indexmap::IndexMap;
use parking_lot::Mutex;
use pi_files::Access;
use pi_protocol::{
    Compaction, Diagnostic, Entry, EntryBody, Message, SessionHeader, SessionStats, SystemMessage, now_iso,
    now_ms,
};
use uuid::Uuid;

use crate::{
    Context, Error, Label, NewSession, Result,
    envelope::Kind,
    error::failed_to,
    header::{self, Start},
    journal::{Journal, Written},
    legacy,
    source::Source,
    stats::Tally,
    tree::{Index, Tree},
};

/// A conversation and all its branches.
///
/// A new session's file appears with its first user or assistant message. From then on each entry is on disk
/// when [`append`](Self::append) returns, or [`take_warnings`](Self::take_warnings) says why not.
pub struct Session {
    pub(crate) header: SessionHeader,
    pub(crate) tree: Tree,
    pub(crate) leaf: Option<Index>,
    name: Option<String>,
    journal: Option<Journal>,
    /// Whether there is anything worth a file yet.
    has_begun: bool,
    /// Whether the last write failed, which is reported only once.
    is_failing: bool,
    warnings: Mutex<Vec<Diagnostic>>,
    tally: Mutex<Tally>,
}

impl Session {
    /// An empty session that works in `cwd` and is saved in `folder`, or with `None` only in memory.
    pub fn create(cwd: &Path, folder: Option<&Path>, choices: NewSession) -> Result<Self> {
        let header = choices.header(cwd)?;
        let journal = folder.map(|folder| Journal::new(header::path_in(folder, &header)));
        Ok(Self::new(header, Tree::empty(), journal))
    }

    /// Continues the session in `path`, which is rewritten first if it has an older format.
    /// If the file is missing or empty, a new session for `cwd` starts there.
    pub fn open(path: &Path, cwd: &Path) -> Result<Self> {
        let is_vacant = match fs::metadata(path) {
            Ok(metadata) => metadata.is_file() && metadata.len() == 0,
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        if is_vacant {
            return Ok(Self::new(header::fresh(cwd, None), Tree::empty(), Some(Journal::new(path.into()))));
        }
        let (mut source, mut start) = legacy::load(path)?;
        if let Source::Memory(upgraded) = &source {
            pi_files::write_atomic(path, upgraded, Access::Usual)?;
            (source, start) = legacy::load(path)?;
        }
        Self::load(source, start, path, Some(path.into()))
    }

    /// Reads the session in `path`, which is never written to.
    pub fn view(path: &Path) -> Result<Self> {
        let (source, start) = legacy::load(path)?;
        Self::load(source, start, path, None)
    }

    pub(crate) fn load(
        source: Source,
        start: Start,
        origin: &Path,
        save_to: Option<PathBuf>,
    ) -> Result<Self> {
        let load = || -> io::Result<_> {
            let tree = Tree::scan(&source, &start, origin)?;
            let journal = save_to.map(|path| Journal::resume(path, source, start.offset)).transpose()?;
            Ok(Self::new(start.header, tree, journal))
        };
        load().map_err(failed_to("read the session", origin))
    }

    fn new(header: SessionHeader, tree: Tree, journal: Option<Journal>) -> Self {
        let name = tree.of_kind(Kind::SessionInfo).next_back().and_then(|entry| name_in(entry));
        Self {
            header,
            leaf: tree.indices().rfind(|&index| tree.entry(index).is_some()),
            name,
            tree,
            has_begun: journal.as_ref().is_some_and(Journal::has_file),
            journal,
            is_failing: false,
            warnings: Mutex::default(),
            tally: Mutex::default(),
        }
    }

    /// The first line of its file. It changes if an append has to move to a fork.
    pub fn header(&self) -> &SessionHeader {
        &self.header
    }

    /// Where it is or will be saved. It changes if an append has to move to a fork.
    pub fn path(&self) -> Option<&Path> {
        self.journal.as_ref().map(|journal| journal.path.as_path())
    }

    /// The id of the entry that the next one will follow.
    pub fn leaf(&self) -> Option<&str> {
        Some(&self.tree.entry(self.leaf?)?.id)
    }

    /// Makes the next entry a child of `id`, or with `None` a new root.
    pub fn set_leaf(&mut self, id: Option<&str>) -> Result<()> {
        self.leaf = id.map(|id| self.index_of(id)).transpose()?;
        Ok(())
    }

    pub(crate) fn index_of(&self, id: &str) -> Result<Index> {
        self.tree
            .find(id)
            .filter(|&index| self.tree.entry(index).is_some())
            .ok_or_else(|| Error::NoEntry(id.into()))
    }

    /// Adds an entry after the leaf, saves it, and makes it the leaf.
    ///
    /// A compaction is given the current prompt and tools, and keeps nothing if it names no first kept entry.
    pub fn append(&mut self, body: impl Into<EntryBody>) -> Arc<Entry> {
        let id = self.unused_id();
        let mut body = body.into();
        if let EntryBody::Compaction(compaction) = &mut body {
            self.complete(compaction, &id);
        }
        self.add(Entry { id, parent_id: self.leaf().map(Into::into), timestamp: now_iso(), body })
    }

    pub(crate) fn unused_id(&self) -> String {
        loop {
            let id = format!("{:08x}", Uuid::new_v4().as_fields().0);
            if self.tree.find(&id).is_none() {
                return id;
            }
        }
    }

    fn complete(&self, compaction: &mut Compaction, id: &str) {
        if compaction.first_kept_entry_id.is_empty() {
            compaction.first_kept_entry_id = id.into();
        }
        let messages = self.context().messages();
        if messages.iter().any(|message| matches!(**message, Message::System(_))) {
            let checkpoint = SystemMessage { timestamp: now_ms(), ..SystemMessage::replay(&messages) };
            compaction.system_message.get_or_insert_with(|| Arc::new(Message::System(checkpoint)));
        }
    }

    pub(crate) fn add(&mut self, entry: Entry) -> Arc<Entry> {
        let entry = Arc::new(entry);
        self.leaf = Some(self.tree.push(entry.clone(), self.leaf));
        if let EntryBody::SessionInfo { .. } = entry.body {
            self.name = name_in(&entry);
        }
        self.has_begun |= is_conversation(&entry);
        if let Some(journal) = &mut self.journal {
            journal.hold(&entry);
        }
        let outcome = self.flush();
        if let (Err(error), false) = (&outcome, self.is_failing) {
            let advice = "New entries are kept in memory, and will be written as soon as that works again.";
            self.warnings.get_mut().push(Diagnostic::error(format!("{error}. {advice}")));
        }
        self.is_failing = outcome.is_err();
        entry
    }

    /// Writes the entries that earlier appends could not. An error means that they will be lost at exit.
    pub fn flush(&mut self) -> Result<()> {
        let Some(journal) = self.journal.as_mut().filter(|journal| self.has_begun && journal.is_holding())
        else {
            return Ok(());
        };
        let contested = journal.path.clone();
        if let Written::Conflict =
            journal.write(&self.header).map_err(failed_to("save the session", &contested))?
        {
            let header = header::fresh(Path::new(&self.header.cwd), Some(&contested));
            journal.fork(&header).map_err(failed_to("save a fork of the session", &contested))?;
            self.header = header;
            self.warnings.get_mut().push(Diagnostic::warning(format!(
                "Another process changed {}. This conversation carries on in a fork: {}",
                contested.display(),
                journal.path.display()
            )));
        }
        Ok(())
    }

    /// What the user should be told since the last call: damaged lines, failed writes, a move to a fork.
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        self.tree.take_warning().into_iter().chain(self.warnings.lock().drain(..)).collect()
    }

    /// The name that the user gave it.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Names it, on one line. An empty name clears it.
    pub fn set_name(&mut self, name: &str) -> Arc<Entry> {
        let lines: Vec<_> = name.split(['\r', '\n']).filter(|line| !line.is_empty()).collect();
        self.append(EntryBody::SessionInfo { name: Some(lines.join(" ").trim().into()) })
    }

    /// The labels, by the id of the entry that each marks.
    pub fn labels(&self) -> IndexMap<String, Label> {
        self.tree.labels()
    }

    /// Sets or clears the label of entry `id`.
    pub fn set_label(&mut self, id: &str, label: Option<String>) -> Result<Arc<Entry>> {
        self.index_of(id)?;
        Ok(self.append(EntryBody::Label { target_id: id.into(), label }))
    }

    /// One entry, on any branch.
    pub fn entry(&self, id: &str) -> Option<Arc<Entry>> {
        self.tree.entry(self.tree.find(id)?).cloned()
    }

    /// Every entry, in file order. Decodes the whole file the first time.
    pub fn entries(&self) -> Vec<Arc<Entry>> {
        self.decode(self.tree.indices())
    }

    /// The entries that come after `id` in file order.
    pub fn entries_since(&self, id: &str) -> Result<Vec<Arc<Entry>>> {
        Ok(self.decode(self.index_of(id)? + 1..self.tree.indices().end))
    }

    /// The entries from the root to the leaf.
    pub fn branch(&self) -> Vec<Arc<Entry>> {
        self.decode(self.tree.path_to(self.leaf))
    }

    /// The entries from the root to `id`.
    pub fn branch_to(&self, id: &str) -> Result<Vec<Arc<Entry>>> {
        Ok(self.decode(self.tree.path_to(Some(self.index_of(id)?))))
    }

    pub(crate) fn decode(&self, indices: impl IntoIterator<Item = Index>) -> Vec<Arc<Entry>> {
        indices.into_iter().filter_map(|index| self.tree.entry(index)).cloned().collect()
    }

    /// What the current branch gives a model. Decodes only the entries that it needs.
    pub fn context(&self) -> Context {
        Context::build(&self.tree, self.leaf)
    }

    /// Totals over every branch, without `context_usage`. Reads the whole file the first time, and keeps none of it.
    pub fn stats(&self) -> SessionStats {
        loop {
            if let Some(stats) = self.count_on() {
                return stats;
            }
        }
    }

    /// Does a little of the work of [`Self::stats`], and returns them once it is done.
    pub fn count_on(&self) -> Option<SessionStats> {
        const ENTRIES: Index = 64;
        let totals = self.tally.lock().catch_up(&self.tree, ENTRIES)?;
        Some(SessionStats {
            session_file: self.path().map(Into::into),
            session_id: self.header.id.clone(),
            ..totals
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A last try for entries that are still held. The failure has been reported already.
        let _ = self.flush();
    }
}

pub(crate) fn is_conversation(entry: &Entry) -> bool {
    entry.message().is_some_and(|message| matches!(**message, Message::User(_) | Message::Assistant(_)))
}

pub(crate) fn name_in(entry: &Entry) -> Option<String> {
    match &entry.body {
        EntryBody::SessionInfo { name } => {
            name.as_deref().map(str::trim).filter(|name| !name.is_empty()).map(Into::into)
        }
        _ => None,
    }
}
