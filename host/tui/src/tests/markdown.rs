use pi_protocol::theme::Token;
use proptest::prelude::*;
use ratatui::style::Style;

use super::*;
use crate::markdown::{Renderer, Stream, render};

const DOCUMENT: &str = "\
# Title

Some **bold**, *slanted* and `coded` text with a [link](https://example.com/a) that is long enough to wrap on any terminal.
A second line, 漢字 and 😀.

1. First
   - nested
   - [x] done
2. Second

- Loose

  with a second paragraph
- Another

> Quoted
> > twice

```rust
fn main() {
\tlet greeting = \"hello\"; // why
}
```

| Name | Size | Note |
|:--|--:|:-:|
| `a.rs` | 12 | short |
| 漢字.rs | 3400 | a note that needs a good deal more room than the others do, and gets less |

---
<details>raw</details>
";

#[test]
fn a_document_with_every_block() {
    insta::assert_snapshot!(wide_and_narrow(|width| render(DOCUMENT, Style::new(), &context(), width)));
}

#[test]
fn code_takes_the_themes_syntax_colours() {
    let (context, lines) = (context(), render(DOCUMENT, Style::new(), &context(), 80));
    let style_of =
        |text| lines.iter().flat_map(|line| &line.spans).find(|span| span.text() == text).unwrap().style;
    assert_eq!(style_of("fn"), context.fg(Token::SyntaxKeyword));
    assert_eq!(style_of("main"), context.fg(Token::SyntaxFunction));
    assert_eq!(style_of("hello"), context.fg(Token::SyntaxString));
    assert_eq!(style_of(" why"), context.fg(Token::SyntaxComment));
}

#[test]
fn only_web_links_are_clickable_and_none_can_smuggle_an_escape() {
    let mut context = context();
    context.capabilities.hyperlinks = true;
    let source = "[a](https://example.com/&#27;&#7;x) [b](file:///bin/sh) &#27;]2;title&#7;";
    let row = encoded(&render(source, Style::new(), &context, 80), 80, &context).concat();
    assert_eq!(row.matches("\x1b]").count(), 2, "{row:?}");
    assert!(row.contains("\x1b]8;;https://example.com/x\x1b\\"), "{row:?}");
    assert_eq!(text::plain(&row).trim_end(), "a b (file:///bin/sh) ]2;title");
}

#[test]
fn diagrams_and_formulas_are_drawn_or_left_as_source() {
    let source = "```mermaid\ngraph LR\n  Prompt --> Model --> Tools\n```\n\n```mermaid\nnonsense\n```\n\n\
        With $x^2 \\le \\alpha$, $5-$10 and $HOME_DIR/$USER:\n\n$$\\frac{a + b}{2}$$\n\n$$\\unknown{x}$$";
    insta::assert_snapshot!(wide_and_narrow(|width| render(source, Style::new(), &context(), width)));
}

#[test]
fn deep_nesting_is_flattened() {
    let source = format!("{} deep", ">".repeat(20_000));
    assert!(shown(&render(&source, Style::new(), &context(), 80), 80).ends_with("deep"));
}

#[test]
fn a_streaming_code_block_settles_line_by_line() {
    let (context, mut stream, mut lines) = (context(), Stream::default(), Vec::new());
    stream.update(
        "Intro\n\n```sh\none\ntwo\nthr",
        false,
        &Renderer::new(&context, Style::new(), 40),
        &mut lines,
    );
    assert_eq!(shown(&lines, 40), "Intro\n\nsh\n  one\n  two\n  thr");
    assert_eq!(stream.settled(), 5);
}

#[test]
fn a_long_block_shows_each_piece_as_it_comes_and_ends_as_it_would_look_whole() {
    let context = context();
    let renderer = Renderer::new(&context, Style::new(), 60);
    for (start, before, after) in
        [("", "word ", " "), ("", "- item ", "\n"), ("| a |\n|---|\n", "| ", " |\n")]
    {
        let (mut source, mut stream, mut lines) = (start.to_owned(), Stream::default(), Vec::new());
        for number in 0..120 {
            source += &format!("{before}{}{after}", "filler ".repeat(7)).repeat(3);
            source += &format!("{before}n{number}{after}");
            stream.update(&source, false, &renderer, &mut lines);
            assert!(lines.iter().rev().take(2).any(|line| line.text().contains(&format!("n{number}"))));
        }
        stream.update(&source, true, &renderer, &mut lines);
        assert_eq!(shown(&lines, 60), shown(&render(&source, Style::new(), &context, 60), 60));
    }
}

proptest! {
    #![proptest_config(seeded())]

    /// However a reply is cut up, it ends as it would look whole, and no settled row changes on the way.
    #[test]
    fn streaming_agrees_with_rendering_whole(
        blocks in proptest::collection::vec(proptest::sample::select(&[
            "text\n", "two words\n\n", "# Head\n", "- item\n", "\n1. one\n\n2. two\n", "> quote\n", "\n---\n", "\n",
            "```\ncode\n\n``\n```\n", "~~~ x\n```\n~~~~\n", "\n| a | b |\n|---|---|\n| 1 | 漢 |\n\n", "\n    indented\n", "```\nopen",
            "\n```mermaid\ngraph LR\nA-->B\n```\n",
        ][..]), 1..8),
        step in 1..9_usize,
    ) {
        let (context, source) = (context(), blocks.concat());
        let renderer = Renderer::new(&context, Style::new(), 30);
        let whole = render(&source, Style::new(), &context, 30);
        let (mut stream, mut lines) = (Stream::default(), Vec::new());
        for end in (0..source.len()).step_by(step) {
            stream.update(&source[..source.floor_char_boundary(end)], false, &renderer, &mut lines);
            prop_assert_eq!(shown(&lines[..stream.settled()], 30), shown(&whole[..stream.settled()], 30));
        }
        stream.update(&source, true, &renderer, &mut lines);
        prop_assert_eq!(shown(&lines, 30), shown(&whole, 30));
    }

    #[test]
    fn wrapping_loses_nothing_and_fits(line in "[ab 漢\u{301}😀]{0,60}", width in 2..20_usize) {
        let rows: Vec<_> = Line::styled(&line, Style::new()).wrap(width).iter().map(Line::text).collect();
        prop_assert_eq!(rows.concat(), line);
        prop_assert!(rows.iter().all(|row| text::width(row.trim_end()) <= width), "{rows:?}");
    }
}
