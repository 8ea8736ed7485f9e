//! Regular mode: rows that leave the top of the screen go to the terminal's own scrollback.

use pi_protocol::theme::Token;

use crate::context::Context;
use crate::text::Line;
use crate::transcript::{Position, Transcript};

/// How many rows are printed of a transcript that is already there, as when a session is resumed.
const REPRINTED_ROWS: usize = 2_000;

/// How much of the transcript has been printed for good.
#[derive(Default)]
pub struct Scrollback {
    /// The first row that has not; `None` before anything was drawn.
    next: Option<Position>,
    /// Older rows were passed over, and the user has not been told yet.
    skipped: bool,
}

impl Scrollback {
    pub fn has_printed(&self) -> bool {
        self.next.is_some_and(|next| next != Position::default())
    }

    /// The rows that have not been printed for good.
    pub fn pending(&mut self, transcript: &mut Transcript) -> Vec<Position> {
        let next = *self.next.get_or_insert_with(|| {
            let first = transcript.above(transcript.end(), REPRINTED_ROWS);
            self.skipped = first != Position::default();
            first
        });
        transcript.positions(next, usize::MAX)
    }

    /// Splits the pending rows into those that now leave for good and the last `room`, which stay.
    /// A row that may still change never leaves; if it doesn't fit, it waits out of sight.
    pub fn advance(
        &mut self,
        transcript: &mut Transcript,
        context: &Context,
        room: usize,
    ) -> (Vec<Line>, Vec<Line>) {
        let pending = self.pending(transcript);
        let excess = pending.len().saturating_sub(room);
        let leaving = pending[..excess].iter().take_while(|at| transcript.is_settled(**at)).count();
        if let Some(last) = pending[..leaving].last() {
            self.next = Some(Position { row: last.row + 1, ..*last });
        }
        (
            self.rows(&pending[..leaving], transcript, context),
            pending[excess..].iter().map(|at| transcript.row(*at)).collect(),
        )
    }

    /// Every pending row, for the end of the program.
    pub fn remainder(&mut self, transcript: &mut Transcript, context: &Context) -> Vec<Line> {
        let pending = self.pending(transcript);
        self.rows(&pending, transcript, context)
    }

    fn rows(&mut self, positions: &[Position], transcript: &mut Transcript, context: &Context) -> Vec<Line> {
        let note = std::mem::take(&mut self.skipped)
            .then(|| context.line("… earlier messages are in fullscreen mode and /export", Token::Dim));
        note.into_iter().chain(positions.iter().map(|at| transcript.row(*at))).collect()
    }
}
