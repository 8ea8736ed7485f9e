//! The picker of saved sessions, for `/resume` and `pi -r`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use pi_protocol::SessionSummary;
use pi_protocol::client::{Folders, Result, SessionList};
use pi_protocol::theme::Token;
use pi_protocol::ui::{Answer, DialogKind};
use tokio::task::JoinHandle;

use super::session_search::{DeepSearch, Query, Searchable};
use super::{DialogPanel, Panel, Picked, Picker, Row};
use crate::context::Context;
use crate::input::{Action, Input};
use crate::text::{self, Block, format};

/// Lists, renames and deletes sessions. The outcome is the one to open, if any.
pub struct SessionPicker {
    list: Arc<dyn SessionList>,
    open: Option<PathBuf>,
    picker: Picker,
    sessions: Vec<SessionSummary>,
    /// One for each of `sessions`.
    searchable: Vec<Arc<Searchable>>,
    search: Option<DeepSearch>,
    /// The session on each row.
    order: Vec<usize>,
    folders: Folders,
    threaded: bool,
    named_only: bool,
    shows_paths: bool,
    loading: Option<JoinHandle<(Result<()>, Vec<SessionSummary>)>>,
    /// Asks for a new name or whether to delete.
    question: Option<(DialogPanel, PathBuf)>,
    problem: Option<String>,
}

impl SessionPicker {
    /// `open` is the session in use, which can't be renamed or deleted here.
    pub fn new(list: Arc<dyn SessionList>, open: Option<PathBuf>) -> Self {
        use Action::*;
        let actions = [SessionRename, SessionDelete, SessionNamed, SessionSort, SessionPath];
        let mut picker = Picker::new("", Vec::new()).with_actions(&actions, &[Complete, SessionDeleteIfIdle]);
        picker.keeps_order = true;
        picker.own_filter = Some("Words, \"a phrase\" or re:pattern");
        let mut sessions = Self {
            list,
            open,
            picker,
            sessions: Vec::new(),
            searchable: Vec::new(),
            search: None,
            order: Vec::new(),
            folders: Folders::Current,
            threaded: true,
            named_only: false,
            shows_paths: false,
            loading: None,
            question: None,
            problem: None,
        };
        sessions.reload_after(|_| Ok(()));
        sessions
    }

    fn reload_after(&mut self, change: impl FnOnce(&dyn SessionList) -> Result<()> + Send + 'static) {
        let (list, folders) = (self.list.clone(), self.folders);
        self.loading = Some(tokio::task::spawn_blocking(move || (change(&*list), list.list(folders))));
        self.picker.when_empty = "Reading sessions…".into();
    }

    /// Each session with its depth: forks go below the session that they came from.
    fn arranged(&self) -> Vec<(usize, usize)> {
        let listed: Vec<_> = (0..self.sessions.len())
            .filter(|index| !self.named_only || self.sessions[*index].name.is_some())
            .collect();
        let by_path: HashMap<&Path, usize> =
            listed.iter().map(|index| (&*self.sessions[*index].path, *index)).collect();
        let parent_of =
            |index: usize| by_path.get(Path::new(self.sessions[index].parent_session.as_ref()?)).copied();
        let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
        for index in &listed {
            children.entry(parent_of(*index).filter(|_| self.threaded)).or_default().push(*index);
        }
        let (mut arranged, mut stack) = (Vec::new(), vec![(None, 0)]);
        while let Some((session, depth)) = stack.pop() {
            arranged.extend(session.map(|session| (session, depth - 1)));
            stack.extend(
                children.remove(&session).into_iter().flatten().rev().map(|child| (Some(child), depth + 1)),
            );
        }
        // Sessions that name each other as parents have no root.
        arranged.extend(children.into_values().flatten().map(|session| (session, 0)));
        arranged
    }

    fn refresh(&mut self) {
        let now = pi_protocol::now_ms();
        let arranged = self.arranged();
        let row = |(index, depth): &(usize, usize)| {
            let session = &self.sessions[*index];
            let age = format::age(Duration::from_millis(now.saturating_sub(session.modified).max(0) as u64));
            let label = format::excerpt(session.name.as_ref().unwrap_or(&session.first_message));
            let folder = (self.folders == Folders::All).then(|| format::home_path(Path::new(&session.cwd)));
            let is_open = self.open.as_ref() == Some(&session.path);
            Row {
                lead: if *depth == 0 {
                    String::new()
                } else {
                    format!("{}└ ", "  ".repeat(depth.min(&8) - 1))
                },
                tone: session.name.as_ref().map(|_| Token::Warning),
                note: format!(
                    "{}{:>5} KB {age:>4}",
                    if is_open { "open " } else { "" },
                    session.bytes.div_ceil(1024)
                ),
                help: if self.shows_paths { format::home_path(&session.path) } else { String::new() },
                ..Row::new(
                    if label.is_empty() { "(no prompt)".into() } else { label },
                    folder.unwrap_or_default(),
                )
            }
        };
        let rows = arranged.iter().map(row).collect();
        self.order = arranged.into_iter().map(|(index, _)| index).collect();
        self.picker.set_rows(rows);
        self.filter();
    }

    /// Lists the sessions whose summaries match at once. The rest follow below as their files are searched.
    fn filter(&mut self) {
        self.search = None;
        let Ok(query) = Query::parse(self.picker.query()) else {
            self.problem = Some("That is not a whole regular expression.".into());
            return self.picker.show(Vec::new());
        };
        let rows = self.order.iter().map(|session| self.searchable[*session].clone()).enumerate();
        let (matching, others): (Vec<_>, Vec<_>) =
            rows.partition(|(_, session)| query.is_in(&[&session.summary]));
        self.picker.show(matching.into_iter().map(|(row, _)| row).collect());
        self.search = (!others.is_empty()).then(|| DeepSearch::start(query, others, self.list.clone()));
    }

    fn poll_search(&mut self, waker: &mut task::Context<'_>) -> Poll<()> {
        let Some(search) = &mut self.search else { return Poll::Pending };
        let found = task::ready!(search.poll(waker));
        self.search.take_if(|_| found.is_empty());
        self.picker.show([self.picker.shown(), &found].concat());
        Poll::Ready(())
    }

    fn act(&mut self, action: Action, row: Option<usize>) {
        match action {
            Action::Complete => {
                self.folders = if self.folders == Folders::All { Folders::Current } else { Folders::All };
                self.sessions.clear();
                self.reload_after(|_| Ok(()));
            }
            Action::SessionNamed => self.named_only = !self.named_only,
            Action::SessionSort => self.threaded = !self.threaded,
            Action::SessionPath => self.shows_paths = !self.shows_paths,
            Action::SessionDeleteIfIdle if !self.picker.query().is_empty() => {}
            _ => row.into_iter().for_each(|row| self.ask(action, self.order[row])),
        }
        self.refresh();
    }

    fn ask(&mut self, action: Action, session: usize) {
        let SessionSummary { path, name, first_message, .. } = &self.sessions[session];
        if self.open.as_ref() == Some(path) {
            self.problem =
                Some("That session is open. Rename it with /name; leave it before you delete it.".into());
            return;
        }
        let message = format::excerpt(name.as_ref().unwrap_or(first_message));
        let dialog = match action {
            Action::SessionRename => {
                DialogPanel::line("Name the session", name.as_deref().unwrap_or_default(), false)
            }
            _ => DialogPanel::own("Delete this session?", DialogKind::Confirm { message }),
        };
        self.question = Some((dialog, path.clone()));
    }
}

impl Panel for SessionPicker {
    type Outcome = Option<PathBuf>;

    fn input(&mut self, input: &Input, context: &Context) -> Option<Option<PathBuf>> {
        self.problem = None;
        if let Some((dialog, _)) = &mut self.question {
            let answer = dialog.input(input, context)?;
            let (_, path) = self.question.take()?;
            match answer? {
                Answer::Text(name) => self.reload_after(move |list| list.rename(&path, name.trim())),
                Answer::Confirmed(true) => self.reload_after(move |list| list.delete(&path)),
                Answer::Confirmed(false) => {}
            }
            return None;
        }
        let before = self.picker.query().to_owned();
        let picked = self.picker.input(input, context);
        if self.picker.query() != before {
            self.filter();
        }
        match picked? {
            Picked::Chose(row) => return Some(Some(self.sessions[self.order[row]].path.clone())),
            Picked::Cancelled => return Some(None),
            Picked::Acted(action, row) => self.act(action, row),
            Picked::Moved(_) => {}
        }
        None
    }

    fn render(&mut self, context: &Context, width: usize, height: usize) -> Block {
        if let Some((dialog, _)) = &mut self.question {
            return dialog.render(context, width, height);
        }
        let (scope, other) =
            if self.folders == Folders::All { ("all folders", "this one") } else { ("this folder", "all") };
        let named = if self.named_only { "Named sessions" } else { "Sessions" };
        self.picker.title =
            format!("{named} of {scope} ({} for {other})", context.keymap.name(Action::Complete));
        self.picker.is_searching = self.search.is_some();
        let problem = self.problem.as_deref().unwrap_or_default();
        let mut block = Block::from(text::paragraph(problem, context.fg(Token::Error), width));
        block.append(self.picker.render(context, width, height.saturating_sub(block.lines.len())));
        block
    }

    fn poll_change(&mut self, waker: &mut task::Context<'_>) -> Poll<()> {
        let Some(loading) = &mut self.loading else { return self.poll_search(waker) };
        if let Ok((changed, sessions)) = task::ready!(Pin::new(loading).poll(waker)) {
            (self.problem, self.sessions) = (changed.err().map(|error| error.0), sessions);
        }
        let searchable = |session: &SessionSummary| {
            let SessionSummary { name, first_message, id, cwd, .. } = session;
            // A folder that they all share would match every one.
            let folder = if self.folders == Folders::All { cwd } else { "" };
            let summary = [name.as_deref().unwrap_or_default(), first_message, id, folder].join("\n");
            Searchable::new(session.path.clone(), summary)
        };
        self.searchable = self.sessions.iter().map(searchable).collect();
        self.loading = None;
        self.picker.when_empty = "No saved sessions.".into();
        self.refresh();
        Poll::Ready(())
    }
}
