//! The conversation's screen: its state and the loop that feeds it. Each submodule is one concern.

mod appearance;
mod authorship;
mod bridge;
mod commands;
mod completing;
mod dock;
mod draw;
mod events;
mod extension_ui;
mod filtering;
mod hosting;
mod keys;
mod outside;
mod pointing;
mod prompting;
mod starting;
mod status;
mod tasks;
mod work;

use std::future::poll_fn;
use std::io;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use pi_protocol::client::Client;
use pi_protocol::{Diagnostic, Queued};
use tokio::sync::mpsc;

use crate::context::Context;
use crate::editor::{Draft, Editor};
use crate::footer::Footer;
use crate::screen::{Scrollback, Viewport};
use crate::settings::Settings;
use crate::slots::Slots;
use crate::terminal::{QUERY_BACKGROUND, Stop, Terminal, TerminalEvent};
use crate::transcript::{Content, Report, Transcript};
use crate::{Look, Options};
use bridge::{Bridge, Message};

/// Frames that no key asked for are merged to about 60 a second.
const FRAME: Duration = Duration::from_millis(16);
const FLASH: Duration = Duration::from_secs(2);

struct App {
    client: Arc<dyn Client>,
    options: Options,
    terminal: Terminal,
    bridge: Arc<Bridge>,
    context: Rc<Context>,
    appearance: appearance::Appearance,
    transcript: Transcript,
    viewport: Viewport,
    scrollback: Scrollback,
    editor: Editor,
    authorship: authorship::Authorship,
    completer: completing::Completer,
    panels: Vec<hosting::Open>,
    slots: Slots,
    footer: Footer,
    queued: Queued,
    /// Prompts with images that may be in the queue, which gives back only text.
    sent_with_images: Vec<Draft>,
    work: work::Work,
    start: starting::Start,
    status: status::Status,
    tasks: tasks::Tasks,
    keys: keys::Keys,
    filter: filtering::Filter,
    press: Option<pointing::Press>,
    drawn: draw::Drawn,
    /// A few words in the editor's border, and when they go.
    flash: Option<(String, Instant)>,
    /// Set when the loop is to end.
    exit: Option<io::Result<u8>>,
}

/// Holds a conversation in the terminal until the user quits or a signal comes.
///
/// It subscribes to `client`, starts it after the first frame and shuts it down at the end.
pub async fn run(client: Arc<dyn Client>, options: Options) -> io::Result<ExitCode> {
    let (sender, mut messages) = mpsc::unbounded_channel();
    let bridge = Arc::new(Bridge::new(sender));
    let listener = bridge.clone();
    client.subscribe(Arc::new(move |event| listener.send(Message::Event(Box::new(event.clone())))));

    let mut app = App::new(client.clone(), options, bridge)?;
    app.draw();
    app.write(QUERY_BACKGROUND);
    app.ask_about_status();
    app.start();
    let ending = app.run_until_exit(&mut messages).await;
    app.leave(matches!(ending, Ok(0)));
    // Dropping these cancels every open dialog, which an extension may be waiting for.
    drop(messages);
    let App { terminal, .. } = { app };
    client.shutdown().await;
    drop(terminal);
    ending.map(ExitCode::from)
}

impl App {
    fn new(client: Arc<dyn Client>, options: Options, bridge: Arc<Bridge>) -> io::Result<Self> {
        let settings = client.settings();
        let terminal = Terminal::open(options.mode.unwrap_or(Settings::read(&settings).mode))?;
        let context = Rc::new(Context::new(&Look { settings, ..Look::default() }).0);
        let mut app = Self {
            client,
            options,
            terminal,
            bridge,
            transcript: Transcript::new(context.clone()),
            context,
            appearance: Default::default(),
            viewport: Default::default(),
            scrollback: Default::default(),
            editor: Default::default(),
            authorship: Default::default(),
            completer: Default::default(),
            panels: Default::default(),
            slots: Default::default(),
            footer: Default::default(),
            queued: Default::default(),
            work: Default::default(),
            start: Default::default(),
            status: Default::default(),
            tasks: Default::default(),
            keys: Default::default(),
            filter: Default::default(),
            press: None,
            sent_with_images: Vec::new(),
            drawn: Default::default(),
            flash: None,
            exit: None,
        };
        app.load_session();
        for news in std::mem::take(&mut app.options.news) {
            app.transcript.push(Content::Report(Report::Markdown(news)));
        }
        Ok(app)
    }

    async fn run_until_exit(&mut self, messages: &mut mpsc::UnboundedReceiver<Message>) -> io::Result<u8> {
        loop {
            if let Some(exit) = self.exit.take() {
                return exit;
            }
            // With nothing to draw or animate there is no timer, so an idle interface never wakes.
            let frame = self.drawn.due.or_else(|| self.next_animation());
            let wake = [frame, self.drawn.deltas_due, self.filter.deadline].into_iter().flatten().min();
            let alarm = async { tokio::time::sleep_until(wake.unwrap_or_else(Instant::now).into()).await };
            tokio::select! {
                biased;
                event = self.terminal.next() => {
                    self.on_terminal(event);
                    self.draw_by(self.filter.frame_time());
                }
                Some(finish) = self.tasks.running.next() => {
                    // What a task announced on its way comes before its result.
                    for _ in 0..messages.len() {
                        messages.try_recv().into_iter().for_each(|message| self.on_message(message));
                    }
                    finish(self);
                }
                () = poll_fn(|waker| hosting::poll_change(&mut self.panels, waker)) => {}
                Some(message) = messages.recv() => self.on_message(message),
                () = alarm, if wake.is_some() => {}
            }
            self.keep_time(!messages.is_empty() || self.terminal.has_events());
        }
    }

    /// Does what has fallen due. A frame waits a little while more is coming, which would outdate it at once.
    fn keep_time(&mut self, more_is_coming: bool) {
        let has_come = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
        if has_come(self.filter.deadline) {
            self.pass_keys_on();
        }
        if has_come(self.drawn.deltas_due) {
            self.drawn.deltas_due = None;
            self.bridge.release_deltas();
        }
        self.draw_by(self.drawn.next_frame(FRAME).max(self.filter.frame_time()));
        let patience = if more_is_coming { FRAME } else { Duration::ZERO };
        if has_come(self.drawn.due.map(|due| due + patience)) && self.exit.is_none() {
            self.draw();
        }
    }

    fn on_terminal(&mut self, event: TerminalEvent) {
        match event {
            TerminalEvent::Input(input, at) => self.on_input(input, at),
            TerminalEvent::Resized => self.on_resize(),
            TerminalEvent::Stopping => {
                let result = self.terminal.suspend(Stop::Process);
                self.after_takeover(result);
            }
            TerminalEvent::Continued => {
                let result = self.terminal.reassert();
                self.after_takeover(result);
            }
            TerminalEvent::Ended(code) => self.exit = Some(Ok(code)),
        }
    }

    fn quit(&mut self) {
        self.exit = Some(Ok(0));
    }

    /// Ends the loop if the terminal can't be written to.
    fn check(&mut self, result: io::Result<()>) {
        if let Err(error) = result {
            self.exit.get_or_insert(Err(error));
        }
    }

    fn write(&mut self, output: &str) {
        let result = self.terminal.write(output);
        self.check(result);
    }

    fn notify(&mut self, notice: Diagnostic) {
        self.transcript.push(Content::Notice(notice, None));
    }

    fn inform(&mut self, message: impl ToString) {
        self.notify(Diagnostic::info(message));
    }

    fn complain(&mut self, message: impl ToString) {
        self.notify(Diagnostic::error(message));
    }

    fn flash(&mut self, message: impl Into<String>) {
        self.flash = Some((message.into(), Instant::now() + FLASH));
    }
}
