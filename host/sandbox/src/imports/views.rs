//! `views`: parts of the screen that take keys.

use std::sync::Arc;

use pi_policy::Action;
use pi_protocol::ui::{Key, Mode, UiUpdate, ViewInput, ViewPlace};
use tokio::sync::{Mutex, mpsc};
use wasmtime::component::Resource;

use super::{Access, Error, Imports, Result, WithStore, context, with};
use crate::{
    bindings::{
        types, ui,
        views::{self, Position, ViewEvent},
    },
    convert::{self, clip, clip_lines},
    run::{Slot, Wait},
};

/// Events that wait for a view. One that has fallen this far behind loses further keys.
const BACKLOG: usize = 4_096;

/// An open view.
pub struct View {
    id: u32,
    events: Arc<Mutex<mpsc::Receiver<ViewEvent>>>,
}

struct Input(mpsc::Sender<ViewEvent>);

impl ViewInput for Input {
    fn key(&self, key: Key) {
        let _ = self.0.try_send(ViewEvent::Key(key.into()));
    }

    fn resize(&self, columns: u16, rows: u16) {
        let _ = self.0.try_send(ViewEvent::Resize(ui::Size { width: columns.into(), height: rows.into() }));
    }

    fn text(&self, text: String) {
        let _ = self.0.try_send(ViewEvent::Text(text));
    }

    fn closed(&self) {
        let _ = self.0.try_send(ViewEvent::Closed);
    }
}

impl views::Host for Imports {
    async fn open(&mut self, position: Position) -> Result<Resource<View>> {
        if self.context.host().surroundings().mode != Mode::Tui {
            return Err(Error::unavailable("views exist only in the terminal UI"));
        }
        let place = match position {
            Position::Panel => ViewPlace::Inline,
            Position::Overlay(options) => {
                ViewPlace::Overlay(convert::parse(&clip(options), "overlay options")?)
            }
            Position::Editor => {
                self.context.authorize(&Action::Ui("replace the editor")).await?;
                ViewPlace::Editor
            }
        };
        self.context.pace(0).await;
        self.last_view = self.last_view.wrapping_add(1);
        let (id, (input, events)) = (self.last_view, mpsc::channel(BACKLOG));
        let view = self.hold(View { id, events: Arc::new(Mutex::new(events)) })?;
        self.context.show(UiUpdate::OpenView { id, place, input: Arc::new(Input(input)) });
        Ok(view)
    }
}

impl Imports {
    async fn tell_view(&mut self, bytes: usize, update: UiUpdate) {
        self.context.pace(bytes).await;
        self.context.show(update);
    }
}

impl views::HostView for Imports {
    async fn draw(&mut self, view: Resource<View>, content: Vec<String>) {
        let id = self.get(&view).id;
        self.context.draw(Slot::View(id), UiUpdate::DrawView { id, lines: clip_lines(content) });
    }

    async fn set_hidden(&mut self, view: Resource<View>, hidden: bool) {
        self.tell_view(0, UiUpdate::HideView { id: self.get(&view).id, hidden }).await;
    }

    async fn set_text(&mut self, view: Resource<View>, text: String) {
        self.tell_view(text.len(), UiUpdate::ViewText { id: self.get(&view).id, text }).await;
    }

    async fn submit(&mut self, view: Resource<View>, text: String) -> Result<()> {
        self.context.authorize(&Action::Steer("send a prompt from its editor")).await?;
        self.tell_view(text.len(), UiUpdate::ViewSubmit { id: self.get(&view).id, text }).await;
        Ok(())
    }

    async fn pass(&mut self, view: Resource<View>, types::Key { name, raw }: types::Key) {
        let bytes = name.len() + raw.len();
        self.tell_view(bytes, UiUpdate::ViewPass { id: self.get(&view).id, key: Key { name, raw } }).await;
    }

    async fn drop(&mut self, view: Resource<View>) -> wasmtime::Result<()> {
        self.context.show(UiUpdate::CloseView { id: self.get(&view).id });
        self.release(view)
    }
}

impl<T> views::HostViewWithStore<T> for WithStore {
    async fn next(store: &Access<T>, view: Resource<View>) -> ViewEvent {
        let (context, events) = (context(store), with(store, |imports| imports.get(&view).events.clone()));
        let event = async { events.lock().await.recv().await };
        context.waiting(Wait::Outside, event).await.unwrap_or(ViewEvent::Closed)
    }
}
