//! Who gets the mouse: an extension's view that has asked for it, or else the transcript.

use std::time::Instant;

use pi_protocol::ui::{Bounds, MouseEvent};

use super::App;
use crate::input::{Button, Modifiers, Mouse, MouseKind};
use crate::screen::{Click, DOUBLE_CLICK};
use crate::slots::View;

/// The latest press of a button, if it was on a view.
pub struct Press {
    view: (String, u32),
    cell: (usize, usize),
    at: Instant,
    /// How many came in a row on this cell.
    count: usize,
    has_moved: bool,
}

fn event(kind: &'static str, mouse: Mouse, bounds: Bounds) -> MouseEvent {
    MouseEvent {
        kind,
        button: match mouse.button {
            Button::Left => "left",
            Button::Middle => "middle",
            Button::Right => "right",
            Button::None => "none",
        },
        x: mouse.column as isize - bounds.col as isize,
        y: mouse.row as isize - bounds.row as isize,
        screen_x: mouse.column,
        screen_y: mouse.row,
        width: bounds.width,
        height: bounds.height,
        shift: mouse.modifiers.has(Modifiers::SHIFT),
        alt: mouse.modifiers.has(Modifiers::ALT),
        ctrl: mouse.modifiers.has(Modifiers::CTRL),
        wheel_delta: None,
        click_count: None,
    }
}

impl App {
    pub(super) fn on_mouse(&mut self, mouse: Mouse, at: Instant) {
        if self.view_mouse(mouse, at).is_some() {
            return;
        }
        match self.viewport.mouse(mouse, at, &mut self.transcript, &self.context) {
            Some(Click::Selected) if self.context.settings.copy_on_select => {
                self.viewport
                    .selected_text(&mut self.transcript)
                    .into_iter()
                    .for_each(|text| self.copy(text));
            }
            Some(Click::Item(item)) => {
                match self.drawn.canvas.as_ref().and_then(|canvas| canvas.link_at(mouse.column, mouse.row)) {
                    Some(address) => _ = self.open_in_browser(&address),
                    None => self.viewport.flip(&mut self.transcript, item),
                }
            }
            _ => {}
        }
    }

    /// `None` if the event is for no view.
    fn view_mouse(&mut self, mouse: Mouse, at: Instant) -> Option<()> {
        let cell = (mouse.column, mouse.row);
        let under = self.slots.view_at(cell).filter(|view| view.input.wants_mouse());
        let send = |view: &View, kind, wheel_delta, click_count| {
            if let Some(bounds) = view.bounds {
                view.input.mouse(MouseEvent { wheel_delta, click_count, ..event(kind, mouse, bounds) });
            }
        };
        match mouse.kind {
            MouseKind::WheelUp => send(under?, "wheel", Some(-1), None),
            MouseKind::WheelDown => send(under?, "wheel", Some(1), None),
            MouseKind::Press => {
                let earlier = self.press.take().filter(|it| it.cell == cell && at - it.at < DOUBLE_CLICK);
                let (view, count) = (under?, earlier.map_or(1, |press| press.count + 1));
                send(view, "press", None, None);
                let view = (view.extension.clone(), view.id);
                self.press = Some(Press { view, cell, at, count, has_moved: false });
            }
            MouseKind::Drag | MouseKind::Release => {
                let press = self.press.as_mut()?;
                press.has_moved |= press.cell != cell;
                // The press may have closed the view, and the rest of it is still not the transcript's.
                let Some(view) = self.slots.view(&press.view.0, press.view.1) else { return Some(()) };
                let is_release = mouse.kind == MouseKind::Release;
                send(view, if is_release { "release" } else { "drag" }, None, None);
                if is_release && !press.has_moved {
                    send(view, "click", None, Some(press.count));
                }
            }
        }
        Some(())
    }
}
