//! New sessions made from existing ones: forks, copies of a branch, and imports.

use std::{
    collections::{HashMap, HashSet},
    io::{self, Write},
    path::{Path, PathBuf},
};

use pi_protocol::{Entry, EntryBody, SessionHeader};

use crate::{
    NewSession, Result, Session, envelope,
    error::failed_to,
    header::{self, Start},
    journal::write_new,
    legacy::{self, Fields},
    session::is_conversation,
    tree::Index,
};

impl Session {
    /// Copies the whole file `source` to a new session for `cwd`, saved in `folder` or else only in memory.
    pub fn fork(source: &Path, cwd: &Path, folder: Option<&Path>, id: Option<String>) -> Result<Self> {
        let header = NewSession { id, parent: Some(source.to_string_lossy().into()) }.header(cwd)?;
        let (original, start) = legacy::load(source)?;
        Self::filled(header, folder, |out| original.copy_from(start.offset, out))
    }

    /// Copies the entries from the root to `leaf`, and their labels, to a new session saved in `folder`
    /// or else only in memory.
    pub fn copy_branch(&self, leaf: &str, folder: Option<&Path>) -> Result<Self> {
        let cwd = Path::new(&self.header.cwd);
        let path = self.tree.path_to(Some(self.index_of(leaf)?));
        let has_conversation =
            path.iter().filter_map(|&at| self.tree.entry(at)).any(|entry| is_conversation(entry));
        let mut copy = if has_conversation {
            Self::filled(header::fresh(cwd, self.path()), folder, |out| {
                self.write_chain(&path, Labels::Drop, out)
            })?
        } else {
            // Like any new session, it gets a file only once there is a conversation.
            let parent = self.path().map(|path| path.to_string_lossy().into());
            let mut copy = Self::create(cwd, folder, NewSession { id: None, parent })?;
            for entry in self.decode(path.iter().copied()).iter().filter(|entry| !is_label(entry)) {
                copy.add(Entry { parent_id: copy.leaf().map(Into::into), ..Entry::clone(entry) });
            }
            copy
        };
        let copied: HashSet<_> = path.into_iter().collect();
        for (target_id, label) in self.labels() {
            if self.tree.find(&target_id).is_some_and(|target| copied.contains(&target)) {
                let body = EntryBody::Label { target_id, label: Some(label.text) };
                let parent_id = copy.leaf().map(Into::into);
                copy.add(Entry { id: copy.unused_id(), parent_id, timestamp: label.timestamp, body });
            }
        }
        Ok(copy)
    }

    fn filled(
        header: SessionHeader,
        folder: Option<&Path>,
        write_entries: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self> {
        let path = folder.map(|folder| header::path_in(folder, &header));
        let shown = path.clone().unwrap_or_else(|| "the copy".into());
        let first_line = header::line(&header);
        let fill = |out: &mut dyn Write| out.write_all(&first_line).and_then(|()| write_entries(out));
        let source = match &path {
            Some(path) => write_new(path, fill),
            None => {
                let mut bytes = Vec::new();
                fill(&mut bytes).map(|()| bytes.into())
            }
        };
        let start = Start { header, offset: first_line.len() as u64, line: 1 };
        Self::load(source.map_err(failed_to("write", &shown))?, start, &shown, path)
    }

    /// Writes the entries of `path` as they were saved, closing the gaps that dropped and damaged ones leave.
    pub(crate) fn write_chain(&self, path: &[Index], labels: Labels, out: &mut dyn Write) -> io::Result<()> {
        let mut parent = None;
        let mut gap = Vec::new();
        // For each entry left out, the one that follows it: a compaction may have kept from there.
        let mut successors = HashMap::new();
        for &index in path {
            let mut line = self.tree.line(index)?.unwrap_or_default();
            let entry = envelope::decode::<Entry>(&line)
                .ok()
                .filter(|entry| labels == Labels::Keep || !is_label(entry));
            let Some(entry) = entry else {
                gap.push(index);
                continue;
            };
            successors.extend(gap.drain(..).map(|left_out| (left_out, entry.id.clone())));
            let first_kept = match &entry.body {
                EntryBody::Compaction(compaction) => {
                    self.tree.find(&compaction.first_kept_entry_id).and_then(|kept| successors.get(&kept))
                }
                _ => None,
            };
            if (entry.parent_id != parent || first_kept.is_some())
                && let Some(mut fields) = Fields::of(&line)
            {
                fields.set("parentId", &parent);
                if let Some(id) = first_kept {
                    fields.set("firstKeptEntryId", id);
                }
                line.clear();
                fields.append_to(&mut line);
            }
            out.write_all(line.trim_ascii_end())?;
            out.write_all(b"\n")?;
            parent = Some(entry.id);
        }
        Ok(())
    }
}

/// What a copy does with the label entries on its branch.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Labels {
    Keep,
    Drop,
}

fn is_label(entry: &Entry) -> bool {
    matches!(entry.body, EntryBody::Label { .. })
}

/// Copies the session file `source` into `folder`, unless it is there already, and returns where it is.
pub fn import(source: &Path, folder: &Path) -> Result<PathBuf> {
    let (original, _) = legacy::load(source)?;
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let mut path = folder.join(format!("{stem}.jsonl"));
    if path.canonicalize().is_ok_and(|stored| source.canonicalize().is_ok_and(|source| source == stored)) {
        return Ok(path);
    }
    let mut suffix = 0;
    while path.symlink_metadata().is_ok() {
        suffix += 1;
        path = folder.join(format!("{stem}-{suffix}.jsonl"));
    }
    write_new(&path, |out| original.copy_from(0, out)).map_err(failed_to("write", &path))?;
    Ok(path)
}
