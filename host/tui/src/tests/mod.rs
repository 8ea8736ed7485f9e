//! Snapshots of the views, wide and narrow, and properties that hold at every size.

mod markdown;
mod panels;
mod restoring;
mod screens;
mod transcript;

use std::rc::Rc;
use std::sync::Arc;

use pi_protocol::Entry;
use pi_protocol::theme::{Appearance, Color, ColorMode, Theme};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::Look;
use crate::context::Context;
use crate::input::{Code, Input, Key};
use crate::terminal::{Canvas, Capabilities};
use crate::text::{self, Line};
use crate::transcript::{Position, Transcript};

/// A context that the environment has no say in, where each token has a colour of its own.
fn context() -> Context {
    Context {
        theme: Theme::new("test", Appearance::Dark, |token| Color::Indexed(100 + token as u8)),
        capabilities: Capabilities { colors: ColorMode::TrueColor, hyperlinks: false, images: None },
        cwd: "/project".into(),
        ..Context::new(&Look::default()).0
    }
}

fn seeded() -> Config {
    Config { cases: 96, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn encoded(lines: &[Line], width: usize, context: &Context) -> Vec<String> {
    Canvas::of(lines, width).finish(None, false, context.capabilities).rows
}

/// The text that a terminal of this width shows for `lines`.
fn shown(lines: &[Line], width: usize) -> String {
    let row = |row: &String| text::plain(row).trim_end().to_owned();
    encoded(lines, width, &context()).iter().map(row).collect::<Vec<_>>().join("\n")
}

/// A view at 80 and at 24 columns. On the way it is drawn at every tiny width, which must not panic.
fn wide_and_narrow(mut render: impl FnMut(usize) -> Vec<Line>) -> String {
    (1..12).for_each(|width| _ = shown(&render(width), width));
    [80, 24].map(|width| format!("{:=<width$}\n{}", "", shown(&render(width), width))).join("\n")
}

/// Named keys; a word that names none is typed.
fn keys(names: &str) -> Vec<Input> {
    let word = |word: &str| {
        Key::parse(word)
            .map_or_else(|| word.chars().map(|letter| Code::Char(letter).into()).collect(), |key| vec![key])
    };
    names.split(' ').flat_map(word).map(|key| Input::Key(key, String::new())).collect()
}

fn entry(id: usize, parent: Option<usize>, message: Value) -> Arc<Entry> {
    let (id, parent) = (id.to_string(), parent.map(|parent| parent.to_string()));
    let line = json!({"type": "message", "id": id, "parentId": parent, "timestamp": "2026-01-01T00:00:00.000Z", "message": message});
    serde_json::from_value(line).unwrap()
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text, "timestamp": 0})
}

fn reply(content: Value) -> Value {
    json!({"role": "assistant", "content": content, "api": "a", "provider": "p", "model": "m", "stopReason": "stop", "timestamp": 0})
}

fn said(text: &str) -> Value {
    reply(json!([{"type": "text", "text": text}]))
}

fn transcript(messages: impl IntoIterator<Item = Value>, width: usize) -> Transcript {
    let entries: Vec<_> =
        messages.into_iter().enumerate().map(|(id, message)| entry(id, id.checked_sub(1), message)).collect();
    let context = Rc::new(context());
    let mut transcript = Transcript::new(context.clone());
    transcript.configure(&context, width);
    transcript.load(&entries);
    transcript
}

fn all_rows(transcript: &mut Transcript) -> Vec<Line> {
    transcript.positions(Position::default(), usize::MAX).into_iter().map(|at| transcript.row(at)).collect()
}
