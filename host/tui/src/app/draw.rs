//! Composing a frame, and what is left on the terminal at the end.

use std::io;
use std::time::{Duration, Instant};

use pi_protocol::theme::Token;
use ratatui_image::picker::ProtocolType;

use super::App;
use super::bridge::DELTA_INTERVAL;
use super::work::Work;
use crate::TuiMode;
use crate::footer::git_branch;
use crate::screen::Scrollback;
use crate::terminal::{Canvas, Frame};
use crate::text::{self, Block, Line};

/// A frame reads the git branch again once it is this old. No timer does, so being idle stays free.
const BRANCH_AGE: Duration = Duration::from_secs(1);
const PROGRESS_ON: &str = "\x1b]9;4;3\x07";
const PROGRESS_OFF: &str = "\x1b]9;4;0\x07";

/// What the last frame left behind.
#[derive(Default)]
pub struct Drawn {
    at: Option<Instant>,
    took: Duration,
    /// When the next frame is wanted, if anything has changed.
    pub due: Option<Instant>,
    /// When to fetch the deltas that the bridge may be holding.
    pub deltas_due: Option<Instant>,
    /// The row of the dock below the editor, or below what has its place.
    pub main_end: usize,
    branch_read_at: Option<Instant>,
    title: String,
    shows_progress: bool,
    /// For finding the link under a click, and the rows that the next frame repeats.
    pub canvas: Option<Canvas>,
}

impl Drawn {
    pub fn next_frame(&self, interval: Duration) -> Instant {
        self.at.map_or_else(Instant::now, |at| at + self.took + interval)
    }

    /// While a reply flows, the next delta brings those before it, and this time never comes.
    pub fn expect_held_deltas(&mut self) {
        self.deltas_due = Some(Instant::now() + 2 * DELTA_INTERVAL);
    }
}

impl App {
    /// When the screen will next change by itself.
    pub(super) fn next_animation(&self) -> Option<Instant> {
        let spinner = (self.work.is_busy() && self.panels.is_empty())
            .then(|| self.drawn.next_frame(Work::step(&self.slots)));
        let views = self.slots.views.iter().filter_map(|view| view.next_change(self.drawn.at?));
        spinner.into_iter().chain(views).chain(self.flash.as_ref().map(|(_, until)| *until)).min()
    }

    pub(super) fn draw_by(&mut self, time: Instant) {
        self.drawn.due = Some(self.drawn.due.map_or(time, |due| due.min(time)));
    }

    pub(super) fn draw(&mut self) {
        let now = Instant::now();
        self.flash.take_if(|(_, until)| *until <= now);
        self.drop_stuck_editor();
        self.slots.views.iter_mut().for_each(|view| view.bounds = None);
        if self.drawn.branch_read_at.is_none_or(|at| now - at > BRANCH_AGE) {
            (self.footer.branch, self.drawn.branch_read_at) = (git_branch(&self.context.cwd), Some(now));
        }
        let (width, height) = self.terminal.size();
        self.transcript.configure(&self.context, width);
        let dock = self.dock(width, height);
        let frame = match self.terminal.mode() {
            TuiMode::Fullscreen => self.fullscreen_frame(&dock),
            TuiMode::Regular => self.regular_frame(&dock),
        };
        let result = self.terminal.draw(frame);
        self.check(result);
        self.update_window();
        self.report_status();
        self.update_mirror();
        (self.drawn.at, self.drawn.due) = (Some(now), None);
        self.drawn.took = now.elapsed();
    }

    fn fullscreen_frame(&mut self, dock: &Block) -> Frame {
        let (width, height) = self.terminal.size();
        let room = height - dock.lines.len();
        let mut canvas = Canvas::new(width, height);
        self.viewport.draw(&mut canvas, &mut self.transcript, &self.context, (width, room));
        self.ask_renderers();
        self.finish_frame(canvas, dock, room)
    }

    fn regular_frame(&mut self, dock: &Block) -> Frame {
        let (width, height) = self.terminal.size();
        // Rows that an extension is about to draw must be known before any row leaves for good.
        self.scrollback.pending(&mut self.transcript);
        self.ask_renderers();
        let (retired, live) =
            self.scrollback.advance(&mut self.transcript, &self.context, height - dock.lines.len());
        let has_overlay = self.slots.views.iter().any(|view| view.is_visible_overlay());
        let mut canvas = Canvas::new(width, if has_overlay { height } else { live.len() + dock.lines.len() });
        let mut rows = self.encode(&retired);
        live.iter().enumerate().for_each(|(row, line)| canvas.draw(line, 0..width, row));
        let frame = self.finish_frame(canvas, dock, live.len());
        rows.extend(frame.rows);
        let cursor = frame.cursor.map(|(column, row)| (column, row + retired.len()));
        Frame { rows, retired: retired.len(), cursor, show_cursor: frame.show_cursor }
    }

    /// Adds the dock from row `top` on, the overlays and the cursor.
    fn finish_frame(&mut self, canvas: Canvas, dock: &Block, top: usize) -> Frame {
        let mut canvas = canvas.after(self.drawn.canvas.take());
        let size = self.terminal.size();
        dock.lines.iter().enumerate().for_each(|(row, line)| canvas.draw(line, 0..size.0, top + row));
        let mut cursor = dock.cursor.map(|(column, row)| (column, top + row));
        for bounds in self.slots.views.iter_mut().filter_map(|view| view.bounds.as_mut()) {
            bounds.row = (top + self.drawn.main_end).saturating_sub(bounds.height);
        }
        // An overlay never covers the host's own panels.
        if self.panels.is_empty() {
            let focused = self.slots.focused();
            for (index, view) in
                self.slots.views.iter_mut().enumerate().filter(|(_, view)| view.is_visible_overlay())
            {
                let its_cursor = view.draw_over(&mut canvas, &self.context, size);
                cursor = if focused == Some(index) { its_cursor } else { cursor };
            }
        }
        self.slots.views.iter().for_each(|view| view.input.placed(view.bounds));
        let frame = canvas.finish(cursor, self.context.settings.hardware_cursor, self.context.capabilities);
        self.drawn.canvas = Some(canvas);
        frame
    }

    fn encode(&self, lines: &[Line]) -> Vec<String> {
        Canvas::of(lines, self.terminal.size().0).finish(None, false, self.context.capabilities).rows
    }

    /// The window's title and its progress sign.
    fn update_window(&mut self) {
        let folder = self.context.cwd.file_name().unwrap_or_default().to_string_lossy();
        let title = match (self.slots.title.get(), &self.footer.state.session_name) {
            (Some(title), _) => title.clone(),
            (None, Some(name)) => format!("pi - {name} - {folder}"),
            (None, None) => format!("pi - {folder}"),
        };
        if title != self.drawn.title {
            self.write(&format!("\x1b]2;{}\x07", text::format::excerpt(&text::plain(&title))));
            self.drawn.title = title;
        }
        self.show_progress(self.context.settings.terminal.show_progress && self.work.is_busy());
    }

    fn show_progress(&mut self, is_on: bool) {
        if std::mem::replace(&mut self.drawn.shows_progress, is_on) != is_on {
            self.write(if is_on { PROGRESS_ON } else { PROGRESS_OFF });
        }
    }

    pub(super) fn update_mirror(&mut self) {
        let (width, height) = self.terminal.size();
        let mut mirror = self.bridge.mirror.lock();
        mirror.size = (width as u16, height as u16);
        mirror.draft = self.editor.draft().clone();
        mirror.expanded = self.context.expanded;
        let branch_changed = mirror.branch != self.footer.branch;
        mirror.branch.clone_from(&self.footer.branch);
        drop(mirror);
        if branch_changed && self.drawn.at.is_some() {
            self.client.display_changed();
        }
    }

    /// Prints the transcript again, because rows in the scrollback are out of date.
    pub(super) fn reprint(&mut self) {
        if std::mem::take(&mut self.scrollback).has_printed() && self.terminal.mode() == TuiMode::Regular {
            self.terminal.clear();
        }
    }

    pub(super) fn on_resize(&mut self) {
        // The terminal has rewrapped the rows, so their places are no longer known.
        self.terminal.clear();
        self.scrollback = Scrollback::default();
        self.viewport.clear_selection();
        self.update_mirror();
        self.client.display_changed();
    }

    /// After another program, or the shell, had the terminal.
    pub(super) fn after_takeover(&mut self, result: io::Result<()>) {
        self.check(result);
        self.viewport = Default::default();
        self.drawn.title.clear();
        self.resend_images();
        if self.bridge.mirror.lock().size.0 != self.terminal.size().0 as u16 {
            self.on_resize();
        }
    }

    /// Kitty is sent an image once for each layout, and keeps it only for the screen that it came to.
    fn resend_images(&mut self) {
        if self.context.capabilities.images == Some(ProtocolType::Kitty) {
            self.transcript.invalidate();
        }
    }

    /// Restores the terminal and leaves the transcript on it.
    pub(super) fn leave(&mut self, by_choice: bool) {
        self.show_progress(false);
        self.clear_status();
        crate::clipboard::leave().inspect(|request| self.write(request));
        self.terminal.hand_back();
        self.resend_images();
        let is_regular = self.terminal.mode() == TuiMode::Regular;
        let state = self.client.state();
        let mut lines = Vec::new();
        if is_regular || by_choice && state.message_count > 0 && self.context.settings.transcript_on_exit {
            self.transcript.configure(&self.context, self.terminal.size().0);
            lines = self.scrollback.remainder(&mut self.transcript, &self.context);
        }
        let mut rows = self.encode(&lines);
        if let Some(file) = state.session_file.filter(|file| file.exists()) {
            // An id is looked up only in the usual folder.
            let is_usual = file.starts_with(self.client.agent_dir().join("sessions"));
            let session = if is_usual { state.session_id } else { file.to_string_lossy().into_owned() };
            let command = format!("pi --session {}", shlex::try_quote(&session).unwrap_or_default());
            rows.extend(
                self.encode(&[Line::default(), self.context.line("To continue this session:", Token::Dim)]),
            );
            rows.push(text::plain(&command).into_owned());
        }
        self.write(&rows.into_iter().map(|row| row + "\n").collect::<String>());
    }
}
