//! The script runtime's frames.
//!
//! QuickJS publishes no layout. The numbers here are `offsetof` in its `quickjs.c` on wasm32, for the exact
//! version that `extensions/script-runtime` pins. The tests of the TypeScript template hold them to it.

use super::{Frame, LONGEST_LINE_TABLE, Memory, varint};

/// The script runtime keeps the address of its `JSRuntime` straight after this.
pub(super) const MARK: &[u8] = b"pi:quickjs-state";

/// `JSRuntime`.
const ATOMS: u32 = 568;
const CURRENT_FRAME: u32 = 708;
/// `JSStackFrame`.
const PREVIOUS_FRAME: u32 = 0;
const FUNCTION: u32 = 8;
const PROGRAM_COUNTER: u32 = 28;
/// `JSObject`, and the classes of plain, generator, async and async generator functions.
const CLASS: u32 = 10;
const CODE: u32 = 24;
const SCRIPTED_CLASSES: [u16; 4] = [13, 17, 55, 59];
/// `JSFunctionBytecode`.
const BYTECODE: u32 = 12;
const BYTECODE_LENGTH: u32 = 16;
const NAME: u32 = 20;
const FILE_NAME: u32 = 56;
const FIRST_LINE: u32 = 60;
const FIRST_COLUMN: u32 = 64;
const LINE_TABLE_LENGTH: u32 = 72;
const LINE_TABLE: u32 = 76;
/// `JSString`.
const CHARACTERS: u32 = 16;

pub(super) fn frames(memory: Memory) -> Option<Vec<Frame>> {
    let runtime = memory.word(memory.find(MARK).next()?, MARK.len() as u32)?;
    let atoms = memory.word(runtime, ATOMS)?;
    let frames = memory.list(memory.word(runtime, CURRENT_FRAME)?, PREVIOUS_FRAME);
    Some(frames.filter_map(|address| frame(memory, atoms, address)).collect())
}

/// `None` for a function that is written in C.
fn frame(memory: Memory, atoms: u32, frame: u32) -> Option<Frame> {
    let function = memory.word(frame, FUNCTION)?;
    let class = memory.word(function, CLASS)? as u16;
    let code = memory.word(function, CODE).filter(|_| SCRIPTED_CLASSES.contains(&class))?;
    let atom = |field| {
        let index = memory.word(code, field).filter(|&index| index != 0)?;
        let string = memory.word(atoms, index.checked_mul(4)?)?;
        let head = memory.word(string, 0)?;
        memory.text(string, CHARACTERS, head & !(1 << 31), 1 + (head >> 31))
    };
    let (file, (line, column)) = (atom(FILE_NAME)?, position(memory, code, frame)?);
    Some(Frame {
        name: format!("{} ({file}:{line}:{column})", atom(NAME).as_deref().unwrap_or("<anonymous>")),
        // The runtime's own modules have no folder.
        is_library: !file.starts_with('/'),
    })
}

/// The line and column of the frame's latest call, or of its function if it has made none.
fn position(memory: Memory, code: u32, frame: u32) -> Option<(i64, i64)> {
    let field = |offset| memory.word(code, offset);
    let mut position = (i64::from(field(FIRST_LINE)?), i64::from(field(FIRST_COLUMN)?));
    let next = memory.word(frame, PROGRAM_COUNTER)?.wrapping_sub(field(BYTECODE)?);
    if next > field(BYTECODE_LENGTH)? {
        return Some(position);
    }
    let table = memory.bytes(field(LINE_TABLE)?, 0, field(LINE_TABLE_LENGTH)?.min(LONGEST_LINE_TABLE))?;
    let (mut table, mut reached) = (table.iter().copied(), 0);
    while let Some((bytes, lines, columns)) = step(&mut table) {
        reached += bytes;
        if reached >= i64::from(next) {
            break;
        }
        position = (position.0 + lines, position.1 + columns);
    }
    Some(position)
}

/// One entry of a line table: how far it moves in the bytecode, in lines and in columns.
fn step(table: &mut impl Iterator<Item = u8>) -> Option<(i64, i64, i64)> {
    let signed = |table: &mut _| varint(table, 7).map(|zigzag| (zigzag >> 1) ^ -(zigzag & 1));
    let (bytes, lines) = match i64::from(table.next()?) - 1 {
        -1 => (varint(table, 7)?, signed(table)?),
        short => (short / 5, short % 5 - 1),
    };
    Some((bytes, lines, signed(table)?))
}
