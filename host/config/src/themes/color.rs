//! The ways a theme file writes a colour.

use palette::convert::FromColorUnclamped;
use palette::{Clamp, IsWithinBounds, Okhsl, Oklch, Srgb};
use pi_protocol::theme::Color;

/// A literal colour, or `None` if the text isn't one.
pub(super) fn parse(text: &str) -> Option<Color> {
    let text = text.trim().to_ascii_lowercase();
    if text.is_empty() {
        return Some(Color::Default);
    }
    if let Some(digits) = text.strip_prefix('#') {
        let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        let color: Srgb<u8> = is_hex.then(|| digits.parse().ok())??;
        return Some(Color::Rgb(color.red, color.green, color.blue));
    }
    let (function, arguments) = text.strip_suffix(')')?.split_once('(')?;
    let [first, second, third] = arguments.split_whitespace().collect::<Vec<_>>().try_into().ok()?;
    let color = match function {
        "oklch" => fit_to_srgb(Oklch::new(
            fraction(first)?,
            number(second).filter(|chroma| *chroma >= 0.0)?,
            hue(third)?,
        )),
        "okhsl" => Srgb::from_color_unclamped(Okhsl::new(hue(first)?, fraction(second)?, fraction(third)?)),
        _ => return None,
    };
    let color: Srgb<u8> = color.clamp().into_format();
    Some(Color::Rgb(color.red, color.green, color.blue))
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite())
}

fn hue(text: &str) -> Option<f64> {
    number(text.strip_suffix("deg").unwrap_or(text))
}

fn fraction(text: &str) -> Option<f64> {
    let value = match text.strip_suffix('%') {
        Some(percent) => number(percent)? / 100.0,
        None => number(text)?,
    };
    (0.0..=1.0).contains(&value).then_some(value)
}

/// Lowers the chroma until the colour fits, which keeps its hue and lightness.
fn fit_to_srgb(color: Oklch<f64>) -> Srgb<f64> {
    let with_chroma = |chroma| Srgb::from_color_unclamped(Oklch { chroma, ..color });
    let (mut fits, mut too_much) = (0.0, color.chroma);
    for _ in 0..20 {
        let middle = f64::midpoint(fits, too_much);
        if with_chroma(middle).is_within_bounds() { fits = middle } else { too_much = middle }
    }
    with_chroma(fits)
}

/// Perceived lightness from 0 to 1, where the colour is known.
pub(super) fn lightness(color: Color) -> Option<f64> {
    let [red, green, blue] = color.rgb()?;
    Some(Oklch::from_color_unclamped(Srgb::new(red, green, blue).into_format::<f64>()).l)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_gives_its_srgb_value() {
        for (text, expected) in [
            ("#0aF", Some("#00aaff")),
            ("oklch(62.796% 0.25768 29.234)", Some("#ff0000")),
            ("oklch(1 0.4 120deg)", Some("#ffffff")),
            ("okhsl(0 0% 100%)", Some("#ffffff")),
            ("okhsl(29.234 100% 56.808%)", Some("#ff0000")),
            ("#12", None),
            ("#é1", None),
            ("oklch(120% 0 0)", None),
        ] {
            assert_eq!(parse(text).and_then(Color::hex).as_deref(), expected, "{text}");
        }
    }
}
