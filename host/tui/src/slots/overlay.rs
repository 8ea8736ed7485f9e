//! Where an overlay goes, by pi's overlay options.

use serde::Deserialize;

/// A number of cells, or a share such as `"50%"`.
#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Extent {
    Cells(f64),
    Share(String),
}

impl Extent {
    fn of(&self, whole: usize) -> Option<usize> {
        match self {
            Self::Cells(cells) => Some(*cells as usize),
            Self::Share(share) => {
                Some((whole as f64 * share.strip_suffix('%')?.parse::<f64>().ok()? / 100.0) as usize)
            }
        }
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Sides {
    top: u16,
    right: u16,
    bottom: u16,
    left: u16,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
enum Margin {
    All(u16),
    Each(Sides),
}

/// The size and position that an overlay asks for.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Overlay {
    width: Option<Extent>,
    min_width: usize,
    max_height: Option<Extent>,
    /// `center`, `top-left`, `right-center` and so on.
    anchor: String,
    offset_x: isize,
    offset_y: isize,
    row: Option<Extent>,
    col: Option<Extent>,
    margin: Option<Margin>,
    pub non_capturing: bool,
}

impl Overlay {
    /// Top, right, bottom and left.
    fn margins(&self) -> [usize; 4] {
        match self.margin {
            None => [0; 4],
            Some(Margin::All(all)) => [all.into(); 4],
            Some(Margin::Each(Sides { top, right, bottom, left })) => {
                [top, right, bottom, left].map(usize::from)
            }
        }
    }

    /// The columns and the most rows for its content. One row is kept for the extension's name.
    pub fn room(&self, (columns, rows): (usize, usize)) -> (usize, usize) {
        let [top, right, bottom, left] = self.margins();
        let width = self.width.as_ref().and_then(|width| width.of(columns)).unwrap_or(80).max(self.min_width);
        let height = self.max_height.as_ref().and_then(|height| height.of(rows)).unwrap_or(rows);
        (
            width.min(columns.saturating_sub(left + right)).max(1),
            height.min(rows.saturating_sub(top + bottom + 1)).max(1),
        )
    }

    /// The top left cell for content of this size, always on the screen.
    pub fn corner(&self, size: (usize, usize), screen: (usize, usize)) -> (usize, usize) {
        let [top, right, bottom, left] = self.margins();
        let along = |exact: &Option<Extent>, sides: [&str; 2], margins: [usize; 2], spare: usize, offset| {
            let first = margins[0].min(spare);
            let last = spare.saturating_sub(margins[1]).max(first);
            let anchored = match exact {
                Some(share @ Extent::Share(_)) => first.saturating_add(share.of(last - first).unwrap_or(0)),
                Some(Extent::Cells(cells)) => *cells as usize,
                None if self.anchor.contains(sides[0]) => first,
                None if self.anchor.contains(sides[1]) => last,
                None => first.midpoint(last),
            };
            anchored.saturating_add_signed(offset).clamp(first, last)
        };
        (
            along(
                &self.col,
                ["left", "right"],
                [left, right],
                screen.0.saturating_sub(size.0),
                self.offset_x,
            ),
            along(
                &self.row,
                ["top", "bottom"],
                [top, bottom],
                screen.1.saturating_sub(size.1),
                self.offset_y,
            ),
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn options_place_it_and_never_off_the_screen() {
        let cases = [
            (json!({}), (80, 10, 15)),
            (json!({"width": "30%", "anchor": "bottom-right", "margin": 1}), (30, 69, 29)),
            (json!({"width": 10, "minWidth": 20, "row": "100%", "col": 5, "offsetX": -2}), (20, 3, 30)),
            (json!({"width": 1e9, "offsetY": 999, "margin": {"left": 999}}), (1, 99, 30)),
        ];
        for (options, expected) in cases {
            let overlay = Overlay::deserialize(&options).unwrap();
            let (width, _) = overlay.room((100, 40));
            let (left, top) = overlay.corner((width, 10), (100, 40));
            assert_eq!((width, left, top), expected, "{options}");
        }
    }
}
