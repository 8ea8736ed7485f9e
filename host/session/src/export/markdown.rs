//! A model's Markdown as HTML that can neither run nor fetch anything.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, html::push_html};

use super::code::Highlighter;

/// Browsers flatten deeper nesting, which would let one message spill into the next.
const MAX_DEPTH: usize = 64;

pub fn render(markdown: &str, highlighter: &Highlighter) -> String {
    let extensions = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut parser = Parser::new_ext(markdown, extensions);
    let mut events = Vec::new();
    // What closes each element that is open.
    let mut endings = Vec::new();
    while let Some(event) = parser.next() {
        let safe = match event {
            Event::Html(source) | Event::InlineHtml(source) => Event::Text(source),
            Event::Start(Tag::CodeBlock(kind)) => {
                Event::Html(code_block(&kind, &mut parser, highlighter).into())
            }
            Event::Start(_) if endings.len() == MAX_DEPTH => return highlighter.block(markdown, ""),
            Event::Start(tag) => {
                let (start, end) = harmless(tag);
                endings.push(end);
                start
            }
            Event::End(_) => endings.pop().unwrap_or(Event::SoftBreak),
            other => other,
        };
        events.push(safe);
    }
    let mut html = String::new();
    push_html(&mut html, events.into_iter());
    html
}

/// The start and end of an element. An image becomes a link, and a link that isn't to the web or mail becomes text.
fn harmless(tag: Tag<'_>) -> (Event<'_>, Event<'_>) {
    match tag {
        Tag::HtmlBlock => (Event::Html(r#"<p class="verbatim">"#.into()), Event::Html("</p>".into())),
        Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id } => {
            let address = dest_url.to_ascii_lowercase();
            if link_type == LinkType::Email
                || ["https://", "http://", "mailto:"].iter().any(|scheme| address.starts_with(scheme))
            {
                (Event::Start(Tag::Link { link_type, dest_url, title, id }), Event::End(TagEnd::Link))
            } else {
                (Event::Text("".into()), Event::Text(format!(" ({dest_url})").into()))
            }
        }
        other => {
            let end = other.to_end();
            (Event::Start(other), Event::End(end))
        }
    }
}

/// Takes the block's text, and its end, from `events`.
fn code_block(kind: &CodeBlockKind, events: &mut Parser, highlighter: &Highlighter) -> String {
    let code: String = events
        .map_while(|event| if let Event::Text(text) = event { Some(text.into_string()) } else { None })
        .collect();
    let language = match kind {
        CodeBlockKind::Fenced(info) => info.split([' ', ',']).next().unwrap_or_default(),
        CodeBlockKind::Indented => "",
    };
    highlighter.block(&code, language)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn html(markdown: &str) -> String {
        render(markdown, &Highlighter::new())
    }

    #[test]
    fn html_in_markdown_stays_text() {
        assert_eq!(html("a <b>c</b>"), "<p>a &lt;b&gt;c&lt;/b&gt;</p>\n");
        assert_eq!(html("<div>\nx\n</div>"), "<p class=\"verbatim\">&lt;div&gt;\nx\n&lt;/div&gt;</p>");
    }

    #[test]
    fn only_web_and_mail_links_are_links_and_no_image_is_fetched() {
        assert_eq!(html("[a](JavaScript:b) ![c](data:d)"), "<p>a (JavaScript:b) c (data:d)</p>\n");
        assert_eq!(html("![a](https://example.com/b)"), "<p><a href=\"https://example.com/b\">a</a></p>\n");
    }

    #[test]
    fn runaway_nesting_is_shown_as_written() {
        assert!(html(&">".repeat(10_000)).starts_with("<pre><code>&gt;&gt;"));
    }
}
