//! The `read` tool.

use std::{
    fs::File,
    io::{BufRead, BufReader, Cursor, Read as _},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use pi_protocol::{Block, CancellationToken, ToolContext, ToolOutput};
use serde::Deserialize;
use serde_json::json;

use crate::{
    Error, ImageLimits, Options, Result,
    builtin::{Builtin, Description, count, in_background},
    error::{failed_to, refuse},
    files, images, prepare_image, resolve_existing,
    truncate::{self, MAX_BYTES, MAX_LINES, Truncation, count_line_feeds, format_size},
};

/// How much of a file decides whether it is text.
const SNIFFED_BYTES: usize = 8 << 10;
/// A text file up to this size takes less time to read than to hand to another thread.
const INLINE_BYTES: u64 = 256 << 10;
/// The lines of a larger file are not counted, so that reading its start costs the same at any size.
const COUNTED_BYTES: u64 = 16 << 20;

/// Follows text that could not all be decoded.
pub(crate) const NOT_UTF8: &str = "\n\n[This file is not UTF-8: each \u{fffd} stands for bytes that can't be shown. Change it with edit, which keeps them.]";

pub struct Read;

#[derive(Deserialize)]
pub struct Arguments {
    path: String,
    offset: Option<f64>,
    limit: Option<f64>,
}

impl Builtin for Read {
    type Arguments = Arguments;

    fn describe() -> Description {
        Description {
            name: "read",
            summary: "Read a text file or look at an image",
            text: "Read a text file, or look at an image (PNG, JPEG, GIF, WebP, BMP). One call returns at most \
                   2000 lines or 50KB; if there is more, the result ends with the offset to continue from.",
            guidelines: &["Look at files with read, not with cat or sed."],
            required: &["path"],
            properties: json!({
                "path": {"type": "string", "description": "The file, absolute or relative to the working folder"},
                "offset": {"type": "number", "description": "The first line to return, counting from 1"},
                "limit": {"type": "number", "description": "The most lines to return"},
            }),
        }
    }

    async fn call(
        &self,
        arguments: Arguments,
        options: &Options,
        context: ToolContext,
    ) -> Result<ToolOutput> {
        let cancel = context.cancel;
        let turn = cancel.run_until_cancelled(files::TURNS.read()).await.ok_or(Error::Aborted)?;
        let path = resolve_existing(&arguments.path, &options.cwd);
        let (file, size) = files::open(&path)?;
        drop(turn);
        let mut start = Vec::with_capacity(SNIFFED_BYTES);
        (&file).take(SNIFFED_BYTES as u64).read_to_end(&mut start).map_err(failed_to("read", &path))?;
        if images::is_image(&start) {
            let limits = (options.images)();
            return in_background(move || read_image(&path, &arguments.path, &limits)).await;
        }
        if is_binary(&start) {
            let note = format!(
                "{} is a binary file of {size} bytes. Inspect it with a command such as file or xxd.",
                arguments.path
            );
            return Ok(text_output(note));
        }
        let (first, limit) = (count(arguments.offset, 1), count(arguments.limit, usize::MAX));
        let request = TextRequest { path, size, first, limit, cancel };
        if size <= INLINE_BYTES {
            request.read(start, file)
        } else {
            in_background(move || request.read(start, file)).await
        }
    }
}

/// A binary file has zero characters, among many others that no text has. Source may hold a stray one.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(SNIFFED_BYTES)];
    if !start.contains(&0) {
        return false;
    }
    let text = pi_files::decode(start);
    let is_odd = |it: &char| *it == char::REPLACEMENT_CHARACTER || (it.is_control() && !it.is_whitespace());
    text.contains('\0') && text.chars().filter(is_odd).count() * 20 > text.chars().count()
}

fn text_output(text: String) -> ToolOutput {
    ToolOutput { structured_content: Some(text.clone().into()), ..ToolOutput::text(text) }
}

fn read_image(path: &Path, typed: &str, limits: &ImageLimits) -> Result<ToolOutput> {
    let prepared =
        match files::read_all(path, images::MAX_FILE_BYTES).and_then(|bytes| prepare_image(&bytes, limits)) {
            Ok(prepared) => prepared,
            Err(error) => return Ok(text_output(format!("The image {typed} is not shown. {error}"))),
        };
    let image = prepared.image;
    let note = [vec![format!("Image {typed} [{}]", image.mime_type)], prepared.notes].concat().join("\n");
    Ok(ToolOutput {
        structured_content: Some(
            json!({"type": "image", "data": image.data, "mimeType": image.mime_type, "note": note}),
        ),
        content: vec![Block::text(note), Block::Image(image)],
        ..ToolOutput::default()
    })
}

struct TextRequest {
    path: PathBuf,
    size: u64,
    /// The first line, counting from 1.
    first: usize,
    limit: usize,
    cancel: CancellationToken,
}

/// The lines and bytes that a reader moved past.
#[derive(Default)]
struct Passed {
    lines: usize,
    bytes: usize,
}

impl TextRequest {
    fn read(&self, start: Vec<u8>, rest: File) -> Result<ToolOutput> {
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(start).chain(rest));
        let mut reader = BufReader::with_capacity((self.size as usize).clamp(4 << 10, 128 << 10), decoded);
        let before = self.pass(&mut reader, self.first - 1)?;
        // A few bytes more than can be shown, so that the cut is noticed and never falls inside a character.
        let mut window = Vec::new();
        reader
            .by_ref()
            .take(MAX_BYTES as u64 + 8)
            .read_to_end(&mut window)
            .map_err(failed_to("read", &self.path))?;
        if window.is_empty() && self.first > 1 {
            refuse!(
                "Offset {} is past the end of {}, which has {} lines.",
                self.first,
                self.path.display(),
                before.lines
            );
        }
        let limit_end =
            memchr::memchr_iter(b'\n', &window).nth(self.limit - 1).filter(|end| end + 1 < window.len());
        let wanted = &window[..limit_end.unwrap_or(window.len())];
        let mut shown = truncate::head(&String::from_utf8_lossy(wanted), MAX_LINES, MAX_BYTES);
        let is_lossy = str::from_utf8(wanted).is_err_and(|error| error.valid_up_to() < shown.content.len());
        let note = if is_lossy { NOT_UTF8 } else { "" };
        if !shown.truncated && limit_end.is_none() {
            return Ok(text_output(shown.content + note));
        }
        let mut total = None;
        if self.size <= COUNTED_BYTES {
            let mut rest = Cursor::new(window).chain(reader);
            let asked = self.pass(&mut rest, self.limit)?;
            total = Some(before.lines + asked.lines + self.pass(&mut rest, usize::MAX)?.lines);
            (shown.total_lines, shown.total_bytes) = (asked.lines, asked.bytes);
        }
        let details = shown.truncated.then(|| json!({"truncation": shown}));
        Ok(ToolOutput { details, ..text_output(self.with_way_on(shown, total) + note) })
    }

    fn with_way_on(&self, shown: Truncation, total_lines: Option<usize>) -> String {
        let first = self.first;
        if shown.first_line_exceeds_limit {
            return format!(
                "[Line {first} alone is longer than the {} limit. See parts of it with a command such as cut -c, \
                 or skip it with offset={}.]",
                format_size(MAX_BYTES as u64),
                first + 1
            );
        }
        let next = first + if shown.truncated { shown.output_lines } else { self.limit };
        let whole = total_lines
            .map_or_else(|| format!("a {} file", format_size(self.size)), |lines| lines.to_string());
        format!("{}\n\n[Lines {first}-{} of {whole}. Read on with offset={next}.]", shown.content, next - 1)
    }

    /// Moves past `lines` lines, or to the end, holding none of them.
    fn pass(&self, reader: &mut impl BufRead, lines: usize) -> Result<Passed> {
        let mut passed = Passed::default();
        let mut is_mid_line = false;
        while passed.lines < lines {
            if self.cancel.is_cancelled() {
                return Err(Error::Aborted);
            }
            let buffer = reader.fill_buf().map_err(failed_to("read", &self.path))?;
            if buffer.is_empty() {
                passed.lines += usize::from(is_mid_line);
                break;
            }
            let (present, wanted) = (count_line_feeds(buffer), lines - passed.lines);
            let last_wanted =
                (present >= wanted).then(|| memchr::memchr_iter(b'\n', buffer).nth(wanted - 1)).flatten();
            let length = last_wanted.map_or(buffer.len(), |end| end + 1);
            is_mid_line = !buffer.ends_with(b"\n");
            passed.lines += present.min(wanted);
            passed.bytes += length;
            reader.consume(length);
        }
        Ok(passed)
    }
}
