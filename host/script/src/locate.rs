//! Maps the positions in a stack trace back to the files as their author wrote them.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use oxc_sourcemap::SourceMap;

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

/// What is known about where one loaded file came from.
pub(crate) struct Origin {
    pub(crate) positions: Positions,
    /// Set when a bundler made the file.
    pub(crate) source_map: Option<SourceMap<'static>>,
}

impl Origin {
    fn written(&self, file: &Path, loaded: Position) -> Option<(PathBuf, Position)> {
        let position = self.positions.written(loaded)?;
        let earlier = self.source_map.as_ref().and_then(|map| before_bundling(map, file, position));
        Some(earlier.unwrap_or_else(|| (file.to_owned(), position)))
    }
}

/// The file and position that the source map of `bundle` gives for a position in it.
fn before_bundling(map: &SourceMap, bundle: &Path, (line, column): Position) -> Option<(PathBuf, Position)> {
    let on_line = map.get_tokens().filter(|token| token.get_dst_line() == line);
    let token = on_line.reduce(|nearest, next| if next.get_dst_col() <= column { next } else { nearest })?;
    let source =
        Path::new(map.get_source_root().unwrap_or_default()).join(map.get_source(token.get_source_id()?)?);
    // A published package may lack its sources, so the path is resolved as text.
    let mut path = bundle.parent()?.to_owned();
    for part in source.components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            Component::CurDir => {}
            other => path.push(other),
        }
    }
    Some((path, (token.get_src_line(), token.get_src_col())))
}

/// Rewrites the frames of `trace`, which look like `at name (path:line:column)` or `at path:line:column`.
pub(crate) fn rewrite(trace: &str, origin_of: impl Fn(&Path) -> Option<Origin>) -> String {
    let mut known = HashMap::new();
    let lines = trace.split('\n').map(|text| {
        let rewritten = Frame::parse(text).and_then(|frame| {
            let origin = known.entry(frame.path).or_insert_with(|| origin_of(frame.path));
            let (path, (line, column)) = origin.as_ref()?.written(frame.path, frame.position)?;
            let (line, column) = (u64::from(line) + 1, u64::from(column) + 1);
            Some(format!("{}{}:{line}:{column}{}", frame.opening, path.display(), frame.closing))
        });
        rewritten.unwrap_or_else(|| text.to_owned())
    });
    lines.collect::<Vec<_>>().join("\n")
}

struct Frame<'a> {
    opening: &'a str,
    path: &'a Path,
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
        let opening = through_path.strip_suffix(path)?;
        Some(Self { opening, path: Path::new(path), position: (index(line)?, index(column)?), closing })
    }
}
