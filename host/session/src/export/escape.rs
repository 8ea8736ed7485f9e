//! The one way in which a conversation's text gets into the page.

use std::fmt;

/// Displays as HTML that reads as exactly this text, in an element or in a quoted attribute.
pub struct Text<'a>(pub &'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut copied = 0;
        for (at, special) in self.0.match_indices(['&', '<', '>', '"', '\'']) {
            out.write_str(&self.0[copied..at])?;
            out.write_str(match special {
                "&" => "&amp;",
                "<" => "&lt;",
                ">" => "&gt;",
                "\"" => "&quot;",
                _ => "&#39;",
            })?;
            copied = at + 1;
        }
        out.write_str(&self.0[copied..])
    }
}
