//! `views`: parts of the screen that take keys.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use pi_policy::Action;
use pi_protocol::{
    json,
    ui::{Bounds, Key, Mode, MouseEvent, UiUpdate, ViewInput, ViewPlace},
};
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
    inbox: Arc<Inbox>,
}

/// What the front end has for a view.
struct Inbox {
    events: Mutex<mpsc::Receiver<ViewEvent>>,
    mouse: Mutex<mpsc::Receiver<MouseEvent>>,
    wants_mouse: AtomicBool,
    bounds: parking_lot::Mutex<Option<Bounds>>,
    /// The last event that the guest took was a key.
    holds_key: AtomicBool,
}

struct Input {
    events: mpsc::Sender<ViewEvent>,
    mouse: mpsc::Sender<MouseEvent>,
    inbox: Arc<Inbox>,
}

impl ViewInput for Input {
    fn key(&self, key: Key) {
        let _ = self.events.try_send(ViewEvent::Key(key.into()));
    }

    fn resize(&self, columns: u16, rows: u16) {
        let _ =
            self.events.try_send(ViewEvent::Resize(ui::Size { width: columns.into(), height: rows.into() }));
    }

    fn text(&self, text: String) {
        let _ = self.events.try_send(ViewEvent::Text(text));
    }

    fn placed(&self, bounds: Option<Bounds>) {
        *self.inbox.bounds.lock() = bounds;
    }

    fn wants_mouse(&self) -> bool {
        self.inbox.wants_mouse.load(Relaxed)
    }

    fn mouse(&self, event: MouseEvent) {
        let _ = self.mouse.try_send(event);
    }

    fn closed(&self) {
        self.placed(None);
        let _ = self.events.try_send(ViewEvent::Closed);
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
        let ((events, next_event), (mouse, next_mouse)) = (mpsc::channel(BACKLOG), mpsc::channel(BACKLOG));
        let inbox = Arc::new(Inbox {
            events: Mutex::new(next_event),
            mouse: Mutex::new(next_mouse),
            wants_mouse: AtomicBool::new(false),
            bounds: Default::default(),
            holds_key: AtomicBool::new(false),
        });
        let id = self.last_view;
        let view = self.hold(View { id, inbox: inbox.clone() })?;
        self.context.show(UiUpdate::OpenView { id, place, input: Arc::new(Input { events, mouse, inbox }) });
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

    async fn set_focused(&mut self, view: Resource<View>, focused: bool) {
        self.tell_view(0, UiUpdate::FocusView { id: self.get(&view).id, focused }).await;
    }

    async fn bounds(&mut self, view: Resource<View>) -> Option<String> {
        self.get(&view).inbox.bounds.lock().as_ref().map(json::to_string)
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
        let (context, id) = (context(store), with(store, |imports| imports.get(&view).id));
        let inbox = with(store, |imports| imports.get(&view).inbox.clone());
        if inbox.holds_key.swap(false, Relaxed) {
            context.show(UiUpdate::ViewCaughtKey { id });
        }
        let event = async {
            let event = inbox.events.lock().await.recv().await;
            inbox.holds_key.store(matches!(event, Some(ViewEvent::Key(_))), Relaxed);
            event
        };
        context.waiting(Wait::Outside, event).await.unwrap_or(ViewEvent::Closed)
    }

    async fn next_mouse(store: &Access<T>, view: Resource<View>) -> Option<String> {
        let (context, inbox) = (context(store), with(store, |imports| imports.get(&view).inbox.clone()));
        inbox.wants_mouse.store(true, Relaxed);
        let event = async { inbox.mouse.lock().await.recv().await };
        context.waiting(Wait::Outside, event).await.as_ref().map(json::to_string)
    }
}
