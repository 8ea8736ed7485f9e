//! How other threads reach the interface: a channel in, and a mirror of what they may read.

use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use parking_lot::Mutex;
use pi_protocol::Event;
use pi_protocol::auth::{LoginNews, LoginQuestion, LoginUi};
use pi_protocol::theme::Theme;
use pi_protocol::ui::{Answer, Dialog, Ui, UiUpdate};
use tokio::sync::{mpsc, oneshot};

use crate::editor::Draft;
use crate::input::Keymap;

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

pub struct Bridge {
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
        Self { sender, mirror: Mutex::default(), questions: AtomicU64::new(0) }
    }

    /// Once the interface has closed, messages are dropped.
    pub fn send(&self, message: Message) {
        self.sender.send(message).ok();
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
