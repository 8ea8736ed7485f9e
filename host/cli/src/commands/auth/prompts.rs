//! Sign-in questions on standard error, answered a line at a time on standard input.

use std::io::{IsTerminal, Write, stderr, stdin};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use pi_protocol::auth::{LoginMethod, LoginNews, LoginQuestion, LoginUi};
use pi_protocol::text;
use pi_protocol::ui::{Answer, Asker, Dialog, DialogKind, Ui};
use rustix::termios::{self, LocalModes, OptionalActions, Termios};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::sync::Mutex;

pub struct Prompts {
    /// Set once a sign-in has begun.
    method: OnceLock<LoginMethod>,
    uses_browser: bool,
    lines: Mutex<Lines<BufReader<Stdin>>>,
    /// Set once the answer may come from the browser, so that the end of input cancels nothing.
    awaits_browser: AtomicBool,
}

impl Prompts {
    pub fn new(uses_browser: bool) -> Self {
        let lines = Mutex::new(BufReader::new(tokio::io::stdin()).lines());
        Self { method: OnceLock::new(), uses_browser, lines, awaits_browser: AtomicBool::new(false) }
    }

    pub fn begin(&self, method: LoginMethod) {
        self.method.get_or_init(|| method);
    }

    fn is_for_account(&self) -> bool {
        self.method.get() == Some(&LoginMethod::Oauth)
    }

    async fn read(&self, prompt: &str) -> Option<String> {
        show(&format!("{prompt}: "));
        let line = self.lines.lock().await.next_line().await.ok().flatten();
        if line.is_none() || !stdin().is_terminal() {
            show("\n");
        }
        line.map(|line| line.trim_start_matches('\u{feff}').into())
    }

    async fn choose(&self, message: &str, options: Vec<String>) -> Option<String> {
        show(&format!("{message}:\n"));
        for (number, option) in (1..).zip(&options) {
            show(&format!("  {number}. {option}\n"));
        }
        loop {
            let number = self.read(&format!("Choose 1-{}", options.len())).await?.trim().parse::<usize>();
            if let Some(option) = number.ok().and_then(|number| options.get(number.checked_sub(1)?)) {
                return Some(option.clone());
            }
        }
    }

    fn offer(&self, url: &str) {
        if self.uses_browser && stdin().is_terminal() {
            pi_providers::open_in_browser(url);
        }
    }
}

#[async_trait::async_trait]
impl LoginUi for Prompts {
    async fn ask(&self, question: LoginQuestion) -> Option<String> {
        match question {
            // The flags have chosen already: the browser comes first, the device code last.
            LoginQuestion::Select { options, .. } if self.is_for_account() => {
                if self.uses_browser { options.first() } else { options.last() }.cloned()
            }
            LoginQuestion::Select { message, options } => self.choose(&message, options).await,
            LoginQuestion::Secret { message } => {
                let _hidden = HiddenInput::begin();
                self.read(&message).await
            }
            LoginQuestion::Text { message } => match self.read(&message).await {
                None if self.awaits_browser.load(Ordering::Relaxed) => std::future::pending().await,
                line => line,
            },
        }
    }

    fn tell(&self, news: LoginNews) {
        match news {
            LoginNews::AuthUrl { url, instructions } => {
                self.awaits_browser.store(true, Ordering::Relaxed);
                show(&format!("{}\n  {url}\n", instructions.as_deref().unwrap_or("Open this page.")));
                self.offer(&url);
            }
            LoginNews::DeviceCode { user_code, verification_uri } => {
                show(&format!("Open {verification_uri} and enter the code {user_code}\n"));
                self.offer(&verification_uri);
            }
            LoginNews::Progress { message } => show(&format!("{message}\n")),
        }
    }
}

/// An extension's sign-in asks in dialogs. At any other time one could take a key that is piped in.
#[async_trait::async_trait]
impl Ui for Prompts {
    async fn ask(&self, Dialog { asker, title, kind, .. }: Dialog) -> Option<Answer> {
        let (Asker::Extension(name), true) = (asker, self.is_for_account()) else { return None };
        let title = format!("[{name}] {title}");
        match kind {
            DialogKind::Select { options } => self.choose(&title, options).await.map(Answer::Text),
            DialogKind::Confirm { message } => {
                let typed = self.read(&format!("{title}\n{message} [y/N]")).await?;
                Some(Answer::Confirmed(matches!(typed.trim().to_lowercase().as_str(), "y" | "yes")))
            }
            _ => LoginUi::ask(self, LoginQuestion::Text { message: title }).await.map(Answer::Text),
        }
    }
}

fn show(message: &str) {
    let _ = stderr().write_all(text::plain(message).as_bytes());
}

/// Keeps a terminal from showing what is typed, until it is dropped.
struct HiddenInput(Termios);

impl HiddenInput {
    fn begin() -> Option<Self> {
        let before = termios::tcgetattr(stdin()).ok()?;
        let mut hidden = before.clone();
        hidden.local_modes.remove(LocalModes::ECHO);
        hidden.local_modes.insert(LocalModes::ECHONL);
        termios::tcsetattr(stdin(), OptionalActions::Now, &hidden).ok()?;
        Some(Self(before))
    }
}

impl Drop for HiddenInput {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.0);
    }
}
