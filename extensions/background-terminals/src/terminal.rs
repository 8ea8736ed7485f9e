//! One command, from its start to the report of its end.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use pi_common::jobs::{self, Signal, Summary};
use pi_common::one_line;
use pi_sdk::prelude::*;

use crate::Start;
use crate::tail::Tail;

const GRACE: Duration = Duration::from_secs(2);

pub struct Terminal {
    pub id: String,
    title: String,
    command: String,
    /// The child agent that started it, if one did.
    owner: Option<String>,
    /// Dropped at the command's end, which stops whatever it left behind.
    child: RefCell<Option<Rc<process::Child>>>,
    stdout: RefCell<Tail>,
    stderr: RefCell<Tail>,
    exit: Cell<Option<process::Exit>>,
    ended: Signal,
    /// Whether the model needs no report of its end.
    collected: Cell<bool>,
    is_listed: Cell<bool>,
}

fn caller() -> Option<String> {
    call::agent().map(|agent| agent.id)
}

impl Terminal {
    pub fn start(id: String, Start { command, title, working_dir }: Start) -> Result<Self> {
        let folder = working_dir.map_or_else(call::cwd, Into::into);
        let child = process::Command::shell(&command).cwd(folder).owned_by_agent().spawn()?;
        child.close_input();
        let terminal = Self {
            id,
            title: one_line(&title, 80),
            command,
            owner: caller(),
            child: RefCell::new(Some(Rc::new(child))),
            stdout: RefCell::default(),
            stderr: RefCell::default(),
            exit: Cell::new(None),
            ended: Signal::default(),
            // A message can reach only the user's conversation, so a child agent has to ask.
            collected: Cell::new(caller().is_some()),
            is_listed: Cell::new(true),
        };
        terminal.list();
        Ok(terminal)
    }

    pub fn belongs_to_caller(&self) -> bool {
        self.owner == caller()
    }

    pub fn is_running(&self) -> bool {
        self.exit.get().is_none()
    }

    /// Gathers its output until it ends.
    pub async fn follow(&self) {
        let Some(child) = self.child.borrow().clone() else { return };
        while let Some(chunk) = child.read().await {
            match chunk {
                process::Chunk::Stdout(bytes) => self.stdout.borrow_mut().push(&bytes),
                process::Chunk::Stderr(bytes) => self.stderr.borrow_mut().push(&bytes),
            }
        }
        self.exit.set(Some(child.wait().await));
        self.child.take();
        self.ended.raise();
    }

    /// Tells the model of its end. Only a failure is worth a turn of its own.
    pub async fn report(&self) -> Result<()> {
        self.list();
        let has_failed = self.exit.get().is_some_and(|exit| !exit.is_success());
        let message =
            Message::custom("background-terminal", format!("Background terminal {}", self.describe()));
        let outcome = jobs::report(&message, &self.collected, has_failed).await;
        self.list();
        outcome
    }

    pub async fn stop(&self) {
        self.collected.set(true);
        if let Some(child) = &*self.child.borrow() {
            child.kill(GRACE);
        }
        self.ended.raised().await;
    }

    /// Takes it off the shared list, for good.
    pub fn forget(&self) {
        self.is_listed.set(false);
        work::remove(&self.id);
    }

    /// Describes it to the model, which then needs no report if it has ended.
    pub fn collect(&self) -> String {
        if !self.is_running() {
            self.collected.set(true);
        }
        self.describe()
    }

    pub fn headline(&self) -> String {
        format!("{} ({}): {}", self.id, self.title, self.state())
    }

    fn state(&self) -> String {
        self.exit.get().map_or_else(|| "running".to_owned(), |exit| exit.to_string())
    }

    fn describe(&self) -> String {
        let mut text = self.headline();
        for (name, tail) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            let mut tail = tail.borrow_mut();
            if tail.is_empty() {
                continue;
            }
            let (end, is_cut) = tail.end();
            let note = if is_cut { self.save(name, &mut tail) } else { String::new() };
            text += &format!("\n\n{name}{note}:\n{end}");
        }
        text
    }

    fn save(&self, name: &str, tail: &mut Tail) -> String {
        let path = env::info().temp_folder.join(format!("{}-{}-{name}.txt", env::info().pid, self.id));
        let (total, kept) = (tail.total(), tail.kept());
        match fs::write(&path, kept) {
            Ok(()) => {
                format!(" (the end of {total} bytes; the last {} are in {})", kept.len(), path.display())
            }
            Err(error) => format!(" (the end of {total} bytes; the rest could not be saved: {error})"),
        }
    }

    fn list(&self) {
        if !self.is_listed.get() {
            return;
        }
        // A server may never end, so only a report that is due keeps print mode open.
        let is_due = !self.is_running() && !self.collected.get();
        let summary =
            Summary { state: self.state(), detail: format!("$ {}", self.command), ..Summary::default() };
        work::put(work::Item {
            id: self.id.clone(),
            kind: "terminal".into(),
            title: self.title.clone(),
            running: self.is_running() || is_due,
            keeps_open: is_due,
            details: Some(json!(summary)),
        });
    }
}
