//! The entries of a session: indexed in one pass over the file, and decoded when first asked for.

use std::{
    collections::HashMap,
    io,
    iter::successors,
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use indexmap::IndexMap;
use parking_lot::Mutex;
use pi_protocol::{Diagnostic, Entry, EntryBody, json};
use serde::Deserialize;

use crate::{
    envelope::{self, Envelope, Kind},
    header::Start,
    misshapen,
    source::{Line, MAX_LINE_BYTES, Source},
};

/// A warning names this many damaged lines, and counts the rest.
const LINES_NAMED: usize = 10;

/// The user's bookmark on an entry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Label {
    /// What it says.
    pub text: String,
    /// When it was set, in ISO 8601.
    pub timestamp: String,
}

/// An entry's position in file order. A parent always comes before its children, so there are no cycles.
pub type Index = usize;

struct Node {
    kind: Kind,
    parent: Option<Index>,
    /// Empty for an entry that was added after the source was read.
    range: Range<u64>,
    line: u32,
    /// Holds `None` for a damaged line, whose node stays so that the chain through it is unbroken.
    entry: OnceLock<Option<Arc<Entry>>>,
}

/// An id. The usual ones are eight bytes, and need no allocation.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Usual(u64),
    Other(Box<[u8]>),
}

impl From<&[u8]> for Key {
    fn from(id: &[u8]) -> Self {
        id.try_into().map_or_else(|_| Self::Other(id.into()), |id| Self::Usual(u64::from_ne_bytes(id)))
    }
}

pub struct Tree {
    source: Source,
    path: PathBuf,
    nodes: Vec<Node>,
    ids: HashMap<Key, Index>,
    /// Lines not yet reported to the user.
    damaged: Mutex<Vec<u32>>,
}

impl Tree {
    pub fn empty() -> Self {
        Self::over(Vec::new().into(), Path::new(""))
    }

    fn over(source: Source, path: &Path) -> Self {
        Self { source, path: path.into(), nodes: Vec::new(), ids: HashMap::new(), damaged: Mutex::default() }
    }

    pub fn scan(source: &Source, start: &Start, path: &Path) -> io::Result<Self> {
        let mut tree = Self::over(source.clone(), path);
        let mut lines = source.lines_from(start.offset);
        let mut number = start.line;
        while let Some(line) = lines.next_line()? {
            number += 1;
            tree.index(&line, number);
        }
        Ok(tree)
    }

    fn index(&mut self, line: &Line, number: u32) {
        let text = line.bytes.trim_ascii_end();
        if text.is_empty() && !line.is_too_long() {
            return;
        }
        // A crash can leave zeros in place of lost lines, with a whole entry straight after them.
        let intact = memchr::memrchr(0, text).map_or(0, |last_zero| last_zero + 1);
        let envelope = Envelope::of(&text[intact..]);
        let is_whole = text.ends_with(b"}");
        if envelope.is_none() || !is_whole || intact > 0 {
            self.damaged.get_mut().push(number);
        }
        let Some(Envelope { kind, id, parent }) = envelope else { return };
        let parent = parent.filter(|parent| *parent != id).map(|parent| self.find_or_bridge(&parent, number));
        let entry = if is_whole { OnceLock::new() } else { None.into() };
        let range = line.range.start + intact as u64..line.range.start + text.len() as u64;
        self.add(&id, Node { kind, parent, range, line: number, entry });
    }

    /// A parent that is missing was on a lost line. It most likely followed the entry before that line.
    fn find_or_bridge(&mut self, parent: &[u8], child_line: u32) -> Index {
        if let Some(&index) = self.ids.get(&parent.into()) {
            return index;
        }
        let damaged = self.damaged.get_mut();
        if damaged.is_empty() {
            damaged.push(child_line - 1);
        }
        let previous = self.nodes.len().checked_sub(1);
        self.add(
            parent,
            Node { kind: Kind::Other, parent: previous, range: 0..0, line: 0, entry: None.into() },
        )
    }

    fn add(&mut self, id: &[u8], node: Node) -> Index {
        let index = self.nodes.len();
        self.nodes.push(node);
        // An id means its last entry, but a damaged copy must not take the children of a sound one.
        if let Some(earlier) = self.ids.insert(id.into(), index)
            && self.entry(index).is_none()
        {
            self.ids.insert(id.into(), earlier);
        }
        index
    }

    pub fn push(&mut self, entry: Arc<Entry>, parent: Option<Index>) -> Index {
        let kind = match entry.body {
            EntryBody::Message { .. } => Kind::Message,
            EntryBody::ModelChange { .. } => Kind::ModelChange,
            EntryBody::ThinkingLevelChange { .. } => Kind::ThinkingLevelChange,
            EntryBody::Compaction(_) => Kind::Compaction,
            EntryBody::Custom { .. } => Kind::Custom,
            EntryBody::Label { .. } => Kind::Label,
            EntryBody::SessionInfo { .. } => Kind::SessionInfo,
            _ => Kind::Other,
        };
        let node = Node { kind, parent, range: 0..0, line: 0, entry: Some(entry.clone()).into() };
        self.add(entry.id.as_bytes(), node)
    }

    /// The file that it was read from.
    pub fn origin(&self) -> &Path {
        &self.path
    }

    pub fn indices(&self) -> Range<Index> {
        0..self.nodes.len()
    }

    /// Finds the nodes of damaged lines too.
    pub fn find(&self, id: &str) -> Option<Index> {
        self.ids.get(&id.as_bytes().into()).copied()
    }

    pub fn kind(&self, index: Index) -> Kind {
        self.nodes[index].kind
    }

    /// From `leaf` up to its root.
    pub fn ancestry(&self, leaf: Option<Index>) -> impl Iterator<Item = Index> {
        successors(leaf, |&index| self.nodes[index].parent)
    }

    /// From the root down to `leaf`.
    pub fn path_to(&self, leaf: Option<Index>) -> Vec<Index> {
        let mut path: Vec<_> = self.ancestry(leaf).collect();
        path.reverse();
        path
    }

    /// `None` for a damaged line.
    pub fn entry(&self, index: Index) -> Option<&Arc<Entry>> {
        let node = &self.nodes[index];
        let decode = || {
            let entry = self.decode(index);
            if entry.as_ref().is_none_or(misshapen::is_misshapen) {
                self.damaged.lock().push(node.line);
            }
            entry.map(Arc::new)
        };
        node.entry.get_or_init(decode).as_ref()
    }

    /// An entry whose parent is damaged names its nearest sound ancestor instead.
    fn decode(&self, index: Index) -> Option<Entry> {
        let entry = misshapen::mend(envelope::decode(&self.line(index).ok()??).ok()?);
        let parent_id =
            self.ancestry(self.nodes[index].parent).find_map(|ancestor| self.id_if_sound(ancestor));
        Some(Entry { parent_id, ..entry })
    }

    /// Doesn't decode the entry, which would need its parent in turn, all the way to the root.
    fn id_if_sound(&self, index: Index) -> Option<String> {
        /// The fields that can keep a line from being an [`Entry`].
        #[derive(Deserialize)]
        struct Identified {
            id: String,
            #[serde(rename = "parentId")]
            _parent_id: Option<String>,
            #[serde(default, rename = "timestamp")]
            _timestamp: String,
        }
        match self.nodes[index].entry.get() {
            Some(known) => known.as_ref().map(|entry| entry.id.clone()),
            None => envelope::decode::<Identified>(&self.line(index).ok()??).ok().map(|entry| entry.id),
        }
    }

    /// The entry as JSON, spelled as in the file. `None` for a line that is known to be damaged.
    pub fn line(&self, index: Index) -> io::Result<Option<Vec<u8>>> {
        let node = &self.nodes[index];
        match node.entry.get() {
            Some(None) => Ok(None),
            Some(Some(entry)) if node.range.is_empty() => Ok(Some(json::to_string(entry).into_bytes())),
            _ => self.source.read(node.range.clone()).map(Some),
        }
    }

    /// `false` only for an entry that is not decoded yet and whose line lacks `word`, so that it needn't be.
    pub fn may_mention(&self, index: Index, word: &[u8]) -> bool {
        self.nodes[index].entry.get().is_some()
            || self.line(index).ok().flatten().is_some_and(|line| memchr::memmem::find(&line, word).is_some())
    }

    /// The entries of one kind, in file order. No others are decoded.
    pub fn of_kind(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &Arc<Entry>> {
        self.indices().filter(move |&index| self.kind(index) == kind).filter_map(|index| self.entry(index))
    }

    pub fn labels(&self) -> IndexMap<String, Label> {
        let mut labels = IndexMap::new();
        for entry in self.of_kind(Kind::Label) {
            let EntryBody::Label { target_id, label } = &entry.body else { continue };
            match label.clone().filter(|text| !text.is_empty()) {
                Some(text) => {
                    labels.insert(target_id.clone(), Label { text, timestamp: entry.timestamp.clone() })
                }
                None => labels.shift_remove(target_id),
            };
        }
        labels
    }

    /// Reports the damage found since the last call.
    pub fn take_warning(&self) -> Option<Diagnostic> {
        let mut lines = std::mem::take(&mut *self.damaged.lock());
        lines.sort_unstable();
        lines.dedup();
        let named: Vec<_> = lines.iter().take(LINES_NAMED).map(u32::to_string).collect();
        let which = match lines.len() {
            0 => return None,
            1 => format!("line {} is", named[0]),
            2..=LINES_NAMED => format!("lines {} are", named.join(", ")),
            count => format!("lines {} and {} more are", named.join(", "), count - LINES_NAMED),
        };
        Some(Diagnostic::warning(format!(
            "{}: {which} damaged, missing or over {} MiB. The rest of the session is kept.",
            self.path.display(),
            MAX_LINE_BYTES >> 20,
        )))
    }
}
