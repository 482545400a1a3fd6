//! Line plots in SVG.

use crate::report::significant;

const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 320.0;
/// The frame's left, right, top and bottom within a panel.
const FRAME: [f64; 4] = [70.0, WIDTH - 25.0, 20.0, HEIGHT - 50.0];
/// The most steps between ticks that the values may span.
const MOST_STEPS: f64 = 5.0;
/// A point's number is left out if it is this close to an earlier one.
const NOTE_SIZE: [f64; 2] = [26.0, 12.0];

/// One plot.
#[derive(Debug)]
pub struct Panel {
    /// The titles of the x and the y axis.
    pub titles: [&'static str; 2],
    /// The points in the order in which they are joined, each with a number to show beside it.
    pub points: Vec<([f64; 2], Option<f64>)>,
}

/// Round values that enclose `values`.
fn ticks(values: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let low = values.clone().reduce(f64::min).unwrap_or(0.0);
    let high = values.reduce(f64::max).unwrap_or(0.0);
    let span = (high - low).max(1e-3 * high.abs()).max(1e-30);
    let decade = 10f64.powf((span / MOST_STEPS).log10().floor());
    let step =
        [1.0, 2.0, 5.0].map(|m| m * decade).into_iter().find(|step| span / step <= MOST_STEPS);
    let step = step.unwrap_or(10.0 * decade);
    let first = (low / step).floor() as i64;
    let last = ((high / step).ceil() as i64).max(first + 1);
    (first..=last).map(|tick| significant(tick as f64 * step, 6)).collect()
}

fn text(x: f64, y: f64, anchor: &str, content: impl std::fmt::Display) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{content}</text>"#)
}

fn label(value: f64) -> String {
    if value == 0.0 || value.abs() >= 1e-3 { value.to_string() } else { format!("{value:e}") }
}

impl Panel {
    fn elements(&self) -> Vec<String> {
        let [left, right, top, bottom] = FRAME;
        let points = self.points.iter().filter(|(point, _)| point.iter().all(|v| v.is_finite()));
        let [xs, ys] = [0, 1].map(|axis| ticks(points.clone().map(|(point, _)| point[axis])));
        let share =
            |ticks: &[f64], value: f64| (value - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]);
        let x_of = |value| left + (right - left) * share(&xs, value);
        let y_of = |value| bottom + (top - bottom) * share(&ys, value);

        let mut elements = Vec::new();
        for (&tick, x) in xs.iter().map(|tick| (tick, x_of(*tick))) {
            elements.push(format!(r##"<path d="M{x:.1} {top}V{bottom}" stroke="#ddd"/>"##));
            elements.push(text(x, bottom + 16.0, "middle", label(tick)));
        }
        for (&tick, y) in ys.iter().map(|tick| (tick, y_of(*tick))) {
            elements.push(format!(r##"<path d="M{left} {y:.1}H{right}" stroke="#ddd"/>"##));
            elements.push(text(left - 6.0, y + 4.0, "end", label(tick)));
        }
        elements.push(text(left.midpoint(right), HEIGHT - 12.0, "middle", self.titles[0]));
        let upright = text(-top.midpoint(bottom), 16.0, "middle", self.titles[1]);
        elements.push(format!(r#"<g transform="rotate(-90)">{upright}</g>"#));

        let (mut line, mut noted) = (String::new(), Vec::<[f64; 2]>::new());
        for &([x, y], note) in points {
            let (x, y) = (x_of(x), y_of(y));
            line += &format!("{x:.1},{y:.1} ");
            elements.push(format!(r##"<circle cx="{x:.1}" cy="{y:.1}" r="3" fill="#1f5fa8"/>"##));
            let is_clear = |at: &[f64; 2]| {
                (at[0] - x).abs() > NOTE_SIZE[0] || (at[1] - y).abs() > NOTE_SIZE[1]
            };
            if let Some(note) = note.filter(|_| noted.iter().all(is_clear)) {
                elements.push(text(x, y - 7.0, "middle", note));
                noted.push([x, y]);
            }
        }
        elements.push(format!(r##"<polyline points="{line}" fill="none" stroke="#1f5fa8"/>"##));
        elements
    }
}

/// The panels, two in a row.
pub fn svg(panels: &[Panel]) -> String {
    let groups = (0u8..).zip(panels).map(|(index, panel)| {
        let (x, y, content) = (
            f64::from(index % 2) * WIDTH,
            f64::from(index / 2) * HEIGHT,
            panel.elements().join("\n"),
        );
        format!("<g transform=\"translate({x} {y})\">\n{content}\n</g>\n")
    });
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" \
         font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
        WIDTH * panels.len().min(2) as f64,
        HEIGHT * panels.len().div_ceil(2) as f64,
        groups.collect::<String>()
    )
}
