//! How other threads reach the interface: a channel in, and a mirror of what they may read.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use pi_protocol::Event;
use pi_protocol::auth::{LoginNews, LoginQuestion, LoginUi};
use pi_protocol::theme::Theme;
use pi_protocol::ui::{Answer, Dialog, Ui, UiUpdate};
use tokio::sync::{mpsc, oneshot};

use crate::editor::Draft;
use crate::input::Keymap;

/// A reply's deltas wake the interface at most this often. Waking costs more than a delta does.
pub const DELTA_INTERVAL: Duration = Duration::from_millis(25);

pub enum Message {
    Event(Box<Event>),
    Update(String, UiUpdate),
    Ask(u64, Question, oneshot::Sender<Option<Answer>>),
    /// Nobody waits for the answer to this question any more.
    Withdraw(u64),
    Login(LoginNews),
    ThemeFileChanged,
}

pub enum Question {
    Dialog(Dialog),
    Login(LoginQuestion),
}

/// The interface's state as of the last frame.
#[derive(Default)]
pub struct Mirror {
    pub size: (u16, u16),
    pub draft: Draft,
    pub expanded: bool,
    pub theme: Option<Theme>,
    pub branch: Option<String>,
    pub keymap: Keymap,
}

/// Deltas that go out with the next message.
#[derive(Default)]
struct Held {
    deltas: Vec<Message>,
    until: Option<Instant>,
}

pub struct Bridge {
    held: Mutex<Held>,
    sender: mpsc::UnboundedSender<Message>,
    pub mirror: Mutex<Mirror>,
    questions: AtomicU64,
}

/// Takes a question off the screen when its asker stops waiting.
struct Withdrawal<'a>(&'a Bridge, u64);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.0.send(Message::Withdraw(self.1));
    }
}

impl Bridge {
    pub fn new(sender: mpsc::UnboundedSender<Message>) -> Self {
        Self { held: Mutex::default(), sender, mirror: Mutex::default(), questions: AtomicU64::new(0) }
    }

    /// Once the interface has closed, messages are dropped.
    pub fn send(&self, message: Message) {
        let mut held = self.held.lock();
        let is_delta =
            matches!(&message, Message::Event(event) if matches!(**event, Event::MessageUpdate { .. }));
        held.deltas.push(message);
        if is_delta {
            let now = Instant::now();
            if held.until.is_some_and(|until| now < until) {
                return;
            }
            held.until = Some(now + DELTA_INTERVAL);
        }
        held.deltas.drain(..).for_each(|message| _ = self.sender.send(message));
    }

    /// For when no message has followed the last deltas.
    pub fn release_deltas(&self) {
        let mut held = self.held.lock();
        held.until = None;
        held.deltas.drain(..).for_each(|message| _ = self.sender.send(message));
    }

    async fn put(&self, question: Question) -> Option<Answer> {
        let id = self.questions.fetch_add(1, Ordering::Relaxed);
        let (reply, answer) = oneshot::channel();
        self.send(Message::Ask(id, question, reply));
        let _withdrawal = Withdrawal(self, id);
        answer.await.ok()?
    }
}

#[async_trait]
impl Ui for Bridge {
    fn update(&self, extension: &str, update: UiUpdate) {
        // An extension reads back what it has just set.
        match &update {
            UiUpdate::EditorText(text) => self.mirror.lock().draft = text.clone().into(),
            UiUpdate::ToolsExpanded(expanded) => self.mirror.lock().expanded = *expanded,
            _ => {}
        }
        self.send(Message::Update(extension.into(), update));
    }

    async fn ask(&self, dialog: Dialog) -> Option<Answer> {
        self.put(Question::Dialog(dialog)).await
    }

    fn size(&self) -> (u16, u16) {
        self.mirror.lock().size
    }

    fn editor_text(&self) -> String {
        let draft = self.mirror.lock().draft.clone();
        draft.expanded()
    }

    fn tools_expanded(&self) -> bool {
        self.mirror.lock().expanded
    }

    fn theme(&self) -> Option<Theme> {
        self.mirror.lock().theme.clone()
    }

    fn git_branch(&self) -> Option<String> {
        self.mirror.lock().branch.clone()
    }

    fn keybindings(&self) -> Vec<(String, Vec<String>)> {
        self.mirror.lock().keymap.bindings()
    }
}

#[async_trait]
impl LoginUi for Bridge {
    async fn ask(&self, question: LoginQuestion) -> Option<String> {
        match self.put(Question::Login(question)).await? {
            Answer::Text(text) => Some(text),
            Answer::Confirmed(_) => None,
        }
    }

    fn tell(&self, news: LoginNews) {
        self.send(Message::Login(news));
    }
}
