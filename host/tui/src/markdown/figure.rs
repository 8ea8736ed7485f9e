//! Mermaid diagrams and LaTeX formulas as text. Whatever goes wrong, the caller shows the source.

use std::sync::mpsc;

use std::time::Duration;

use parking_lot::Mutex;

use crate::terminal::EXPENDABLE_THREAD;
use crate::text;

const MAX_DIAGRAM_BYTES: usize = 4_000;
const MAX_FORMULA_BYTES: usize = 500;
const DEADLINE: Duration = Duration::from_secs(2);

/// The rows of a diagram, if it fits `width`.
pub fn diagram(source: &str, width: usize) -> Option<Vec<String>> {
    let source = (source.len() <= MAX_DIAGRAM_BYTES).then(|| source.to_owned())?;
    rows(width, move || mermaid_text::render_with_width(&source, Some(width)).ok())
}

/// The rows of a formula, if it fits `width`.
pub fn formula(source: &str, width: usize) -> Option<Vec<String>> {
    let source = (source.len() <= MAX_FORMULA_BYTES).then(|| source.trim().replace('\n', " "))?;
    // A command that the library doesn't know comes back as written.
    rows(width, move || Some(term_maths::render(&source).to_string()).filter(|drawn| !drawn.contains('\\')))
}

/// Runs a young library on a model's text, on a thread whose panic or hang the interface survives.
fn rows(width: usize, draw: impl FnOnce() -> Option<String> + Send + 'static) -> Option<Vec<String>> {
    /// The answer of a drawing that overran. No other starts until it has come.
    static OVERDUE: Mutex<Option<mpsc::Receiver<Option<String>>>> = Mutex::new(None);
    let mut overdue = OVERDUE.lock();
    if overdue.as_ref().is_some_and(|answer| answer.try_recv() == Err(mpsc::TryRecvError::Empty)) {
        return None;
    }
    let (sender, answer) = mpsc::channel();
    let thread = std::thread::Builder::new().name(EXPENDABLE_THREAD.into()).stack_size(16 << 20);
    thread.spawn(move || sender.send(draw())).ok()?;
    let drawn = answer.recv_timeout(DEADLINE);
    *overdue = drawn.is_err().then_some(answer);
    let rows: Vec<_> = drawn.ok()??.trim_matches('\n').lines().map(|row| row.trim_end().to_owned()).collect();
    (!rows.is_empty() && rows.iter().all(|row| text::width(row) <= width)).then_some(rows)
}
