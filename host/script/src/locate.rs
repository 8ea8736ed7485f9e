//! Maps the positions in a stack trace back to the files as their author wrote them.

use std::collections::HashMap;
use std::path::Path;

/// A line and a column, counted from 0.
type Position = (u32, u32);

pub(crate) struct Mapping {
    pub(crate) loaded: Position,
    pub(crate) written: Position,
}

/// How one file's loaded code relates to its source.
pub(crate) struct Positions {
    /// The width of the wrapper that precedes the code on its first line.
    pub(crate) header_width: u32,
    /// In the order of the loaded code; `None` when only the wrapper was added.
    pub(crate) mappings: Option<Vec<Mapping>>,
}

impl Positions {
    fn written(&self, (line, column): Position) -> Option<Position> {
        let loaded = (line, if line == 0 { column.saturating_sub(self.header_width) } else { column });
        let Some(mappings) = &self.mappings else { return Some(loaded) };
        let after = mappings.partition_point(|mapping| mapping.loaded <= loaded);
        let nearest = [after.saturating_sub(1), after].map(|index| mappings.get(index));
        nearest.into_iter().flatten().find(|mapping| mapping.loaded.0 == line).map(|mapping| mapping.written)
    }
}

/// Rewrites the frames of `trace`, which look like `at name (path:line:column)` or `at path:line:column`.
pub(crate) fn rewrite(trace: &str, positions_of: impl Fn(&Path) -> Option<Positions>) -> String {
    let mut known = HashMap::new();
    let lines = trace.split('\n').map(|text| {
        let rewritten = Frame::parse(text).and_then(|frame| {
            let positions = known.entry(frame.path).or_insert_with(|| positions_of(Path::new(frame.path)));
            let (line, column) = positions.as_ref()?.written(frame.position)?;
            Some(format!("{}:{}:{}{}", frame.through_path, line + 1, column + 1, frame.closing))
        });
        rewritten.unwrap_or_else(|| text.to_owned())
    });
    lines.collect::<Vec<_>>().join("\n")
}

struct Frame<'a> {
    through_path: &'a str,
    path: &'a str,
    position: Position,
    closing: &'static str,
}

impl<'a> Frame<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (text, closing) = text.strip_suffix(')').map_or((text, ""), |inner| (inner, ")"));
        let (text, column) = text.rsplit_once(':')?;
        let (through_path, line) = text.rsplit_once(':')?;
        let place = through_path.trim_start().strip_prefix("at ")?;
        let path = if closing.is_empty() { place } else { place.split_once(" (")?.1 };
        let index = |number: &str| number.parse::<u32>().ok().map(|number| number.saturating_sub(1));
        Some(Self { through_path, path, position: (index(line)?, index(column)?), closing })
    }
}
