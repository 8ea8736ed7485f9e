//! The results, as a Markdown table and as a chart.

use std::fmt::{self, Display, Write};

use crate::{Row, meter::Sample};

pub const HEADING: &str = "\
| Work | Rival, ms | Ours, ms | Floor, ms | Ratio | Goal | CPU ms, rival / ours | Peak MiB, rival / ours |
|---|---|---|---|---|---|---|---|";

/// Medians over the laps, and the quartiles of the time.
#[derive(Clone, Copy)]
pub struct Summary {
    ms: f64,
    quartiles: (f64, f64),
    cpu_ms: f64,
    peak_mib: f64,
}

impl Summary {
    pub fn of(samples: &[Sample]) -> Option<Self> {
        let quartile = |which: usize, figure: fn(&Sample) -> f64| {
            let mut figures: Vec<_> = samples.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures.get(figures.len() * which / 4).copied()
        };
        Some(Self {
            ms: quartile(2, |it| it.ms)?,
            quartiles: (quartile(1, |it| it.ms)?, quartile(3, |it| it.ms)?),
            cpu_ms: quartile(2, |it| it.cpu_ms)?,
            peak_mib: quartile(2, |it| it.peak_mib)?,
        })
    }
}

pub struct Outcome {
    pub row: &'static Row,
    pub rival: Option<Summary>,
    pub ours: Summary,
    pub floor: Option<Summary>,
}

impl Outcome {
    fn ratio(&self) -> Option<f64> {
        Some(self.rival?.ms / self.ours.ms).filter(|ratio| ratio.is_finite())
    }
}

/// Two or three digits, or nothing for a figure that was not taken.
pub fn figure(value: Option<f64>) -> String {
    match value.filter(|value| value.is_finite()) {
        None => "-".into(),
        Some(value @ 20.0..) => format!("{value:.0}"),
        Some(value @ 1.5..) => format!("{value:.1}"),
        Some(value @ 0.1..) => format!("{value:.2}"),
        Some(value) => format!("{value:.3}"),
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = |summary: Option<Summary>| match summary {
            Some(Summary { ms, quartiles: (low, high), .. }) if low < high => {
                format!("{} ({}–{})", figure(Some(ms)), figure(Some(low)), figure(Some(high)))
            }
            _ => figure(summary.map(|it| it.ms)),
        };
        let both = |of: fn(Summary) -> f64| {
            format!("{} / {}", figure(self.rival.map(of)), figure(Some(of(self.ours))))
        };
        let cells = [
            self.row.name.into(),
            time(self.rival),
            time(Some(self.ours)),
            figure(self.floor.map(|floor| floor.ms)),
            figure(self.ratio()),
            self.row.goal.map_or("-".into(), |goal| goal.to_string()),
            both(|it| it.cpu_ms),
            both(|it| it.peak_mib),
        ];
        write!(f, "| {} |", cells.join(" | "))
    }
}

/// A bar for each row that races pi toward a goal, on a logarithmic scale, with a mark at the goal.
pub fn chart(outcomes: &[Outcome]) -> String {
    const LEFT: f64 = 370.0;
    const PER_DECADE: f64 = 140.0;
    const ROW_HEIGHT: usize = 24;
    let bars = outcomes
        .iter()
        .filter_map(|it| Some((it.row.name, it.ratio()?, it.row.goal.filter(|&goal| goal > 1.0)?)));
    let mut body = String::new();
    let mut y = 16;
    for (name, ratio, goal) in bars {
        y += ROW_HEIGHT;
        let (width, mark) = (ratio.max(1.0).log10() * PER_DECADE, LEFT + goal.log10() * PER_DECADE);
        let colour = if ratio >= goal { "#3b8a5a" } else { "#c98a2b" };
        let (name, top, label_x) = (name.replace('`', ""), y - 13, mark.max(LEFT + width) + 6.0);
        let _ = writeln!(
            body,
            r#"<text x="{}" y="{y}" text-anchor="end">{name}</text><rect x="{LEFT}" y="{top}" width="{width:.0}" height="17" fill="{colour}"/><rect x="{mark:.0}" y="{top}" width="2" height="17"/><text x="{label_x:.0}" y="{y}">{}x</text>"#,
            LEFT - 8.0,
            figure(Some(ratio)),
        );
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/><text x="{LEFT}" y="16" font-weight="bold">Times faster than pi (log scale; the mark is the goal)</text>
{body}</svg>
"#,
        y + 14
    )
}
