//! Pickers that run on their own, before or without a conversation.

use std::future::poll_fn;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use pi_protocol::client::SessionList;
use pi_protocol::ui::{Answer, Dialog};

use crate::context::Context;
use crate::panels::{Checked, Checklist, ChecklistItem, DialogPanel, Panel, SessionPicker};
use crate::terminal::{Canvas, Stop, Terminal, TerminalEvent};
use crate::{Look, TuiMode};

/// Lets the user choose a saved session. `None` is "cancelled".
pub async fn pick_session(list: Arc<dyn SessionList>, look: &Look) -> io::Result<Option<PathBuf>> {
    show(&mut SessionPicker::new(list, None), look).await
}

/// Asks one question, such as whether to trust a project. `None` is "cancelled".
pub async fn ask(dialog: Dialog, look: &Look) -> io::Result<Option<Answer>> {
    show(&mut DialogPanel::unasked(dialog, false), look).await
}

/// Lets the user switch items on and off, and returns the state of each. `None` is "cancelled".
pub async fn checklist(title: &str, items: Vec<ChecklistItem>, look: &Look) -> io::Result<Option<Vec<bool>>> {
    let mut states = vec![false; items.len()];
    let mut checklist = Checklist::new(title, items, &[]);
    let outcome = show(&mut checklist, look).await?;
    checklist.checked().into_iter().for_each(|index| states[index] = true);
    Ok((outcome != Checked::Cancelled).then_some(states))
}

/// Runs a panel below the shell's output. A fatal signal ends the process, as it would without the panel.
async fn show<P: Panel>(panel: &mut P, look: &Look) -> io::Result<P::Outcome> {
    let (context, _) = Context::new(look);
    let mut terminal = Terminal::open(TuiMode::Regular)?;
    loop {
        if !terminal.has_events() {
            let (width, height) = terminal.size();
            let mut block = panel.render(&context, width, height);
            block.clip(height);
            let mut canvas = Canvas::of(&block.lines, width);
            terminal.draw(canvas.finish(
                block.cursor,
                context.settings.hardware_cursor,
                context.capabilities,
            ))?;
        }
        let event = tokio::select! {
            biased;
            event = terminal.next() => event,
            () = poll_fn(|waker| panel.poll_change(waker)) => continue,
        };
        match event {
            TerminalEvent::Input(input, _) if !panel.holds_back(&input) => {
                if let Some(outcome) = panel.input(&input, &context) {
                    return Ok(outcome);
                }
            }
            TerminalEvent::Input(..) => {}
            TerminalEvent::Resized => terminal.clear(),
            TerminalEvent::Stopping => terminal.suspend(Stop::Process)?,
            TerminalEvent::Continued => terminal.reassert()?,
            TerminalEvent::Ended(code) => {
                drop(terminal);
                std::process::exit(code.into());
            }
        }
    }
}
