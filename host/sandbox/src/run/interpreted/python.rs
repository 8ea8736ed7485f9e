//! CPython's frames, found through the table of offsets that it keeps for debuggers (`_Py_DebugOffsets`).

use super::{Frame, LONGEST_LINE_TABLE, Memory, varint};

/// The table starts with this, and is the first field of the runtime's state.
const MARK: &[u8] = b"xdebugpy";
/// The order of the table's entries changes with each minor version.
const VERSION: u32 = 0x030e;

/// Positions among the table's 64-bit entries.
#[derive(Clone, Copy)]
enum Field {
    Version = 1,
    FirstInterpreter = 5,
    FirstThread = 9,
    CurrentFrame = 26,
    PreviousFrame = 32,
    Code = 33,
    Instruction = 34,
    FileName = 40,
    QualifiedName = 42,
    LineTable = 43,
    FirstLine = 44,
    Bytecode = 48,
}

/// Where componentize-py keeps the standard library and its own support code while it builds, and our SDK.
const LIBRARY_PATHS: [&str; 5] = ["/python/", "/bundled/", "/world/", "/pi_sdk/", "<frozen "];

struct Runtime<'a> {
    memory: Memory<'a>,
    address: u32,
}

pub(super) fn frames(memory: Memory) -> Option<Vec<Frame>> {
    let mut candidates = memory.find(MARK).map(|address| Runtime { memory, address });
    let runtime =
        candidates.find(|runtime| runtime.entry(Field::Version).is_some_and(|it| it >> 16 == VERSION))?;
    let path = [Field::FirstInterpreter, Field::FirstThread, Field::CurrentFrame];
    let innermost = path.into_iter().try_fold(runtime.address, |base, field| runtime.read(base, field))?;
    let frames = memory.list(innermost, runtime.entry(Field::PreviousFrame)?);
    Some(frames.filter_map(|frame| runtime.frame(frame)).collect())
}

impl Runtime<'_> {
    fn entry(&self, field: Field) -> Option<u32> {
        self.memory.word(self.address, 8 * field as u32)
    }

    fn read(&self, base: u32, field: Field) -> Option<u32> {
        self.memory.word(base, self.entry(field)?)
    }

    /// `None` for the frames that mark a call from C, which have no code object.
    fn frame(&self, frame: u32) -> Option<Frame> {
        // The low bits of a reference on the stack are a tag.
        let code = self.read(frame, Field::Code)? & !3;
        let bytecode = code.checked_add(self.entry(Field::Bytecode)?)?;
        let instruction = self.read(frame, Field::Instruction)?.checked_sub(bytecode)? / 2;
        let table = self.bytes(self.read(code, Field::LineTable)?)?;
        let line = i64::from(self.read(code, Field::FirstLine)?) + lines_before(table, instruction)?;
        let path = self.string(self.read(code, Field::FileName)?)?;
        let function = self.string(self.read(code, Field::QualifiedName)?)?;
        Some(Frame {
            name: format!("{function} ({}:{line})", path.rsplit('/').next()?),
            is_library: LIBRARY_PATHS.iter().any(|library| path.contains(library)),
        })
    }

    /// A `PyBytesObject` on wasm32.
    fn bytes(&self, object: u32) -> Option<&[u8]> {
        self.memory.bytes(object, 16, self.memory.word(object, 8)?.min(LONGEST_LINE_TABLE))
    }

    /// A compact `PyUnicodeObject` on wasm32.
    fn string(&self, object: u32) -> Option<String> {
        let (length, state) = (self.memory.word(object, 8)?, self.memory.word(object, 16)?);
        let (width, is_ascii) = (state >> 2 & 7, state >> 6 & 1 == 1);
        self.memory.text(object, if is_ascii { 20 } else { 28 }, length, width)
    }
}

/// How far below its function's first line an instruction is, by the format of `co_linetable`.
fn lines_before(table: &[u8], instruction: u32) -> Option<i64> {
    let (mut lines, mut covered) = (0, 0);
    // Only the first byte of an entry has its high bit set.
    for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
        lines += match entry[0] >> 3 & 15 {
            form @ 10..=12 => i64::from(form - 10),
            13 | 14 => {
                let signed = varint(&mut entry[1..].iter().copied(), 6)?;
                if signed & 1 == 0 { signed >> 1 } else { -(signed >> 1) }
            }
            _ => 0,
        };
        covered += u32::from(entry[0] & 7) + 1;
        if instruction < covered {
            return Some(lines);
        }
    }
    None
}
