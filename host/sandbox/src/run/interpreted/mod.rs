//! The stack of an interpreted program that trapped.
//!
//! WebAssembly's own backtrace names only the interpreter's functions, and no code may run in a store after a
//! trap. So the program's frames are read from the memory that it left, as a debugger reads a core file. That
//! memory is the guest's to shape: every read is checked, and every walk has an end.

mod python;
mod quickjs;

use std::fmt;

use wasmtime::{Error, Store, WasmCoreDump};

use super::{State, crash::Frame};

/// An interpreter's statics lie at the start of its memory.
const STATICS_BYTES: usize = 32 << 20;
const MOST_FRAMES: usize = 200;
const LONGEST_NAME: u32 = 1_000;
const LONGEST_LINE_TABLE: u32 = 1 << 20;

/// The frames, innermost first, as context of the trap.
#[derive(Debug)]
pub(super) struct Stack(pub Vec<Frame>);

impl fmt::Display for Stack {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("in interpreted code")
    }
}

/// Adds the program's [`Stack`] to a trap, if an interpreter that we know was running one.
pub(super) fn with_stack(trap: Error, store: &Store<State>) -> Error {
    let memories = trap.downcast_ref::<WasmCoreDump>().map(WasmCoreDump::memories).unwrap_or_default();
    let frames = memories.iter().find_map(|memory| {
        let memory = Memory(memory.data(store));
        quickjs::frames(memory).or_else(|| python::frames(memory)).filter(|frames| !frames.is_empty())
    });
    match frames {
        Some(frames) => trap.context(Stack(frames)),
        None => trap,
    }
}

#[derive(Clone, Copy)]
struct Memory<'a>(&'a [u8]);

impl<'a> Memory<'a> {
    /// The address of each copy of `mark` among the statics.
    fn find(self, mark: &'static [u8]) -> impl Iterator<Item = u32> + 'a {
        memchr::memmem::find_iter(&self.0[..self.0.len().min(STATICS_BYTES)], mark).map(|at| at as u32)
    }

    fn bytes(self, base: u32, offset: u32, length: u32) -> Option<&'a [u8]> {
        self.0.get(base as usize + offset as usize..)?.get(..length as usize)
    }

    fn word(self, base: u32, offset: u32) -> Option<u32> {
        Some(u32::from_le_bytes(self.bytes(base, offset, 4)?.try_into().ok()?))
    }

    /// The addresses of a linked list's nodes, each of which has the next one's at `link`.
    fn list(self, first: u32, link: u32) -> impl Iterator<Item = u32> + 'a {
        let nodes = std::iter::successors(Some(first), move |&node| self.word(node, link));
        nodes.take_while(|&node| node != 0).take(MOST_FRAMES)
    }

    /// Text as both interpreters keep it: `length` code points of `width` bytes each.
    fn text(self, base: u32, offset: u32, length: u32, width: u32) -> Option<String> {
        let units = self.bytes(base, offset, length.min(LONGEST_NAME) * width)?.chunks(width.max(1) as usize);
        let code_point = |unit: &[u8]| unit.iter().rfold(0u32, |high, &byte| high << 8 | u32::from(byte));
        Some(
            units
                .map(|unit| char::from_u32(code_point(unit)).unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect(),
        )
    }
}

/// Reads a number that is stored `bits` to a byte, lowest first, with the bit above them set where more follow.
fn varint(bytes: &mut impl Iterator<Item = u8>, bits: u32) -> Option<i64> {
    let mut number = 0;
    for shift in (0..u32::BITS).step_by(bits as usize) {
        let byte = i64::from(bytes.next()?);
        number |= (byte & ((1 << bits) - 1)) << shift;
        if byte & (1 << bits) == 0 {
            return Some(number);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_memory_of_wild_pointers_and_cycles_is_read_to_an_end() {
        let mut seed = 1u32;
        for round in 0..2_000u32 {
            let mut word = || {
                seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                // Mostly addresses inside the memory, so that walks go on.
                if seed >> 28 == 0 { seed } else { (seed >> 8) % (16 << (round % 8)) }
            };
            let mut bytes: Vec<u8> = (0..1_024).flat_map(|_| word().to_le_bytes()).collect();
            bytes[2_048..][..quickjs::MARK.len()].copy_from_slice(quickjs::MARK);
            bytes[3_072..][..12].copy_from_slice(b"xdebugpy\xf0\x00\x0e\x03");
            for frames in [quickjs::frames(Memory(&bytes)), python::frames(Memory(&bytes))] {
                assert!(frames.unwrap_or_default().len() <= MOST_FRAMES);
            }
        }
    }
}
