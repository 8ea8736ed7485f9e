//! Tells the terminal whether pi works, waits or is done, by the Program Status Protocol (OSC 7501).

use base64::prelude::{BASE64_STANDARD, Engine};
use pi_protocol::ui::{Asker, BlockedKind, Dialog, DialogKind};
use pi_protocol::{Event, Message, StopReason};

use super::App;
use super::bridge::Question;
use crate::text;

/// A terminal that wants reports answers with the same text.
const QUERY: &str = "\x1b]7501;?\x1b\\";
const CLEAR: &str = "\x1b]7501;state=clear\x1b\\";
const MAX_MESSAGE_BYTES: usize = 2048;

#[derive(Default)]
pub struct Status {
    pub is_wanted: bool,
    outcome: Outcome,
    /// The id of each question that may be open, with what it waits for and its title.
    questions: Vec<(u64, BlockedKind, String)>,
    reported: String,
}

/// How the last run ended.
#[derive(Default)]
enum Outcome {
    #[default]
    Idle,
    Done,
    Error(String),
}

impl Status {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::MessageEnd { message } => {
                if let Message::Assistant(reply) = &**message {
                    self.outcome = match reply.stop_reason {
                        StopReason::Error => Outcome::Error(reply.error_message.clone().unwrap_or_default()),
                        _ => Outcome::Done,
                    };
                }
            }
            Event::AgentSettled { aborted: true } | Event::SessionChanged => self.outcome = Outcome::Idle,
            _ => {}
        }
    }

    pub fn note_question(&mut self, id: u64, question: &Question) {
        self.questions.push(match question {
            Question::Dialog(dialog) => (id, blocked_kind(dialog), dialog.title.clone()),
            Question::Login(_) => (id, BlockedKind::Auth, "Sign in".into()),
        });
    }
}

impl App {
    pub(super) fn ask_about_status(&mut self) {
        match std::env::var("PI_PROGRAM_STATUS").as_deref() {
            Ok("1") => self.status.is_wanted = true,
            Ok("0") => {}
            _ => self.write(QUERY),
        }
    }

    /// Reports the state if it has changed.
    pub(super) fn report_status(&mut self) {
        self.status.questions.retain(|(id, ..)| self.panels.iter().any(|open| open.question == Some(*id)));
        if !self.status.is_wanted {
            return;
        }
        let name = self.footer.state.session_name.as_deref().unwrap_or_default();
        let report = match (self.status.questions.last(), &self.status.outcome) {
            (Some((_, kind, title)), _) => report("blocked", Some(*kind), title),
            _ if self.work.is_agent_busy() => report("working", None, name),
            (_, Outcome::Idle) => report("idle", None, ""),
            (_, Outcome::Done) => report("done", None, name),
            (_, Outcome::Error(why)) => report("error", None, why),
        };
        if report != self.status.reported {
            self.write(&report);
            self.status.reported = report;
        }
    }

    pub(super) fn clear_status(&mut self) {
        if !std::mem::take(&mut self.status.reported).is_empty() {
            self.write(CLEAR);
        }
    }
}

fn blocked_kind(dialog: &Dialog) -> BlockedKind {
    let asks_leave = dialog.asker == Asker::Host || matches!(dialog.kind, DialogKind::Confirm { .. });
    dialog.blocked_kind.unwrap_or(if asks_leave { BlockedKind::Permission } else { BlockedKind::Question })
}

fn report(state: &str, kind: Option<BlockedKind>, message: &str) -> String {
    let kind = match kind {
        Some(BlockedKind::Permission) => ":kind=permission",
        Some(BlockedKind::Question) => ":kind=question",
        Some(BlockedKind::Auth) => ":kind=auth",
        None => "",
    };
    // A terminal drops a report whose message has a control character.
    let line = text::plain(message.lines().next().unwrap_or_default()).replace(char::is_control, " ");
    let message = match line[..line.floor_char_boundary(MAX_MESSAGE_BYTES)].trim() {
        "" => String::new(),
        line => format!(":msg={}", BASE64_STANDARD.encode(line)),
    };
    format!("\x1b]7501;state={state}:app=pi{kind}{message}\x1b\\")
}
