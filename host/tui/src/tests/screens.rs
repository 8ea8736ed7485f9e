use std::num::NonZeroU16;
use std::time::Instant;

use pi_protocol::{Delta, Event};
use proptest::prelude::*;

use super::*;
use crate::TuiMode;
use crate::input::{Action, Button, Modifiers, Mouse, MouseKind};
use crate::screen::{Scrollback, Search, Viewport};
use crate::terminal::{Frame, Painter};

const SIZE: (usize, usize) = (30, 6);

fn long(count: usize) -> Transcript {
    transcript(
        (0..count).flat_map(|turn| [user(&format!("question {turn}")), said(&format!("answer {turn}"))]),
        SIZE.0,
    )
}

fn view(viewport: &mut Viewport, transcript: &mut Transcript) -> String {
    let mut canvas = Canvas::new(SIZE.0, SIZE.1);
    viewport.draw(&mut canvas, transcript, &context(), SIZE);
    text::plain(&canvas.finish(None, false, context().capabilities).rows.join("\n")).into()
}

fn stream(transcript: &mut Transcript, text: &str) {
    let delta = Delta::TextDelta { content_index: 0, delta: text.into() };
    transcript.apply(&Event::MessageUpdate { usage: Default::default(), delta });
}

#[test]
fn a_frame_lays_out_as_much_at_ten_thousand_messages_as_at_ten() {
    let laid_out = |turns| {
        let mut transcript = long(turns);
        view(&mut Viewport::default(), &mut transcript);
        transcript.render_requests(|_| true).len()
    };
    assert_eq!((laid_out(5), laid_out(5_000)), (2, 2));
}

#[test]
fn scrolling_up_holds_still_while_a_reply_streams() {
    let (mut transcript, mut viewport) = (long(20), Viewport::default());
    view(&mut viewport, &mut transcript);
    viewport.scroll(&mut transcript, Action::PreviousPrompt);
    let before = view(&mut viewport, &mut transcript);
    assert!(before.lines().nth(2).unwrap().contains("question 18"), "{before}");
    stream(&mut transcript, "more\n\nand more");
    let without_scrollbar = |screen: String| screen.replace(['┃', '│'], "");
    assert_eq!(without_scrollbar(view(&mut viewport, &mut transcript)), without_scrollbar(before));
    (0..3).for_each(|_| viewport.scroll(&mut transcript, Action::PageDown));
    assert!(viewport.is_following());
}

#[test]
fn search_goes_upward_round_the_ends_and_across_wrapped_rows() {
    let mut transcript = transcript(
        [said("a Needle"), said("hay"), said("some words that put a needle across two rows")],
        SIZE.0,
    );
    let mut search = Search { field: crate::editor::Editor::with_text("needle"), current: None };
    let mut found = Vec::new();
    for _ in 0..3 {
        let from = search.current.unwrap_or(transcript.end());
        search.find(&mut transcript, from, true);
        found.extend(search.current.map(|at| at.item));
    }
    assert_eq!(found, [2, 0, 2]);
    search.field.set_text("needle across");
    search.find(&mut transcript, Position::default(), false);
    assert_eq!(search.current, Some(Position { item: 2, row: 1 }));
}

#[test]
fn a_selection_drops_margins_and_joins_wrapped_rows() {
    let source = "- a 漢字 line that is long enough to wrap\n```\n  indented\n```";
    let (mut transcript, mut viewport) = (transcript([said(source)], SIZE.0), Viewport::default());
    view(&mut viewport, &mut transcript);
    let mut select = |steps: &[(MouseKind, usize, usize)]| {
        let now = Instant::now();
        for (kind, column, row) in steps.iter().copied() {
            let mouse = Mouse { kind, column, row, button: Button::Left, modifiers: Modifiers::NONE };
            viewport.mouse(mouse, now, &mut transcript, &context());
        }
        viewport.take_selection(&mut transcript).unwrap()
    };
    let dragged = select(&[(MouseKind::Press, 3, 1), (MouseKind::Drag, 29, 4)]);
    assert_eq!(dragged, "a 漢字 line that is long enough to wrap\n\n  indented");
    assert_eq!(select(&[(MouseKind::Press, 6, 1), (MouseKind::Press, 6, 1)]), "漢字");
}

proptest! {
    #![proptest_config(seeded())]

    /// Whatever the dock's height does meanwhile, the terminal ends up holding each row exactly once.
    #[test]
    fn regular_mode_prints_every_row_once(steps in proptest::collection::vec(("(word |\n\n|\n- item|\n```\n){1,6}", 1..6_usize), 1..25)) {
        let cells = |count: usize| NonZeroU16::new(count as u16).unwrap();
        let mut terminal = vt100::Parser::new(cells(SIZE.1), cells(SIZE.0), 1_000);
        let (mut transcript, mut scrollback, mut painter) = (long(2), Scrollback::default(), Painter::new(TuiMode::Regular));
        let mut draw = |transcript: &mut Transcript, dock: usize| {
            let (retired, live) = scrollback.advance(transcript, &context(), SIZE.1 - dock);
            let mut rows = encoded(&[retired.clone(), live].concat(), SIZE.0, &context());
            rows.extend(vec!["dock\x1b[K".to_owned(); dock]);
            terminal.process(painter.paint(Frame { rows, retired: retired.len(), ..Frame::default() }).as_bytes());
        };
        for (text, dock) in &steps {
            stream(&mut transcript, text);
            draw(&mut transcript, *dock);
        }
        transcript.apply(&Event::AgentSettled { aborted: false });
        draw(&mut transcript, 1);

        let (mut screen, mut rows) = (terminal.screen().clone(), Vec::new());
        for distance in (1..=screen.scrollback_len()).rev() {
            screen.set_scrollback(distance);
            rows.extend(screen.rows(0, SIZE.0 as u16).next());
        }
        rows.extend(terminal.screen().rows(0, SIZE.0 as u16));
        let printed = rows.iter().map(|row| row.trim_end()).collect::<Vec<_>>().join("\n");
        prop_assert_eq!(printed.trim_end(), shown(&all_rows(&mut transcript), SIZE.0) + "\ndock");
    }
}
