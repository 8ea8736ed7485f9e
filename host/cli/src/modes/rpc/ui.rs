//! The extension UI sub-protocol: dialogs and slots, drawn by the client.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use pi_protocol::{
    Severity,
    ui::{Answer, Dialog, DialogKind, Placement, Ui, UiUpdate},
};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;
use uuid::Uuid;

use crate::modes::output::JsonLines;

pub struct RemoteUi {
    output: Arc<JsonLines>,
    /// The open dialogs by id, or `None` once the client can no longer answer.
    waiting: Mutex<Option<HashMap<String, oneshot::Sender<Answer>>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "extension_ui_request")]
struct UiRequest<'a> {
    id: &'a str,
    #[serde(flatten)]
    method: Method,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout: Option<u64>,
}

#[derive(Serialize)]
#[serde(tag = "method", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Method {
    Select {
        title: String,
        options: Vec<String>,
    },
    Confirm {
        title: String,
        message: String,
    },
    Input {
        title: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        placeholder: Option<String>,
    },
    Editor {
        title: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        prefill: Option<String>,
    },
    Notify {
        message: String,
        notify_type: Severity,
    },
    SetStatus {
        status_key: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        status_text: Option<String>,
    },
    SetWidget {
        widget_key: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        widget_lines: Option<Vec<String>>,
        widget_placement: Placement,
    },
    SetTitle {
        title: String,
    },
    #[serde(rename = "set_editor_text")]
    SetEditorText {
        text: String,
    },
}

impl RemoteUi {
    pub fn new(output: Arc<JsonLines>) -> Self {
        Self { output, waiting: Mutex::new(Some(HashMap::new())) }
    }

    /// Takes an `extension_ui_response`. One with no usable answer cancels its dialog.
    pub fn answer(&self, response: &Value) {
        let dialog = response["id"].as_str().and_then(|id| self.waiting.lock().as_mut()?.remove(id));
        let text = response["value"].as_str().map(|text| Answer::Text(text.into()));
        let answer = text.or(response["confirmed"].as_bool().map(Answer::Confirmed));
        if let Some((dialog, answer)) = dialog.zip(answer).filter(|_| response["cancelled"] != true) {
            let _ = dialog.send(answer);
        }
    }

    /// Cancels the open dialogs and all later ones.
    pub fn close(&self) {
        self.waiting.lock().take();
    }
}

#[async_trait]
impl Ui for RemoteUi {
    fn update(&self, _extension: &str, update: UiUpdate) {
        let method = match update {
            UiUpdate::Notify { message, severity } => Method::Notify { message, notify_type: severity },
            UiUpdate::Status { key, text } => Method::SetStatus { status_key: key, status_text: text },
            UiUpdate::Widget { key, lines, placement } => {
                Method::SetWidget { widget_key: key, widget_lines: lines, widget_placement: placement }
            }
            UiUpdate::Title(title) => Method::SetTitle { title },
            UiUpdate::EditorText(text) | UiUpdate::Paste(text) => Method::SetEditorText { text },
            _ => return,
        };
        self.output.send(&UiRequest { id: &Uuid::new_v4().to_string(), method, timeout: None });
    }

    async fn ask(&self, Dialog { title, kind, timeout, .. }: Dialog) -> Option<Answer> {
        let method = match kind {
            DialogKind::Select { options } => Method::Select { title, options },
            DialogKind::Confirm { message } => Method::Confirm { title, message },
            DialogKind::Input { placeholder } => Method::Input { title, placeholder },
            DialogKind::Editor { prefill } => Method::Editor { title, prefill },
        };
        let id = Uuid::new_v4().to_string();
        let (answering, answered) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock();
            let waiting = waiting.as_mut()?;
            waiting.retain(|_, dialog| !dialog.is_closed());
            waiting.insert(id.clone(), answering);
        }
        self.output.send(&UiRequest { id: &id, method, timeout: timeout.map(|it| it.as_millis() as u64) });
        answered.await.ok()
    }
}
