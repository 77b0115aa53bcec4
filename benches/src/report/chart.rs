//! A bar chart, with a panel for each case.
//!
//! Each panel has a linear scale of its own that starts at zero, so lengths
//! compare as the figures do. The background is opaque, for dark pages.

use svg::Document;
use svg::node::element::{Group, Rectangle, Text};

use crate::Params;
use crate::contender::Role;
use crate::runner::Case;
use crate::stats::figure;

const WIDTH: f64 = 760.0;
const MARGIN: f64 = 20.0;
const BARS_START: f64 = 170.0;
const LONGEST_BAR: f64 = 470.0;
const HEADING: f64 = 46.0;
const ROW: f64 = 22.0;

const INK: &str = "#1f2328";
const FAINT_INK: &str = "#59636e";

/// Draws the first metric of each case, as SVG.
pub fn chart(cases: &[Case]) -> String {
    let mut panels = Group::new();
    let mut top = MARGIN;
    for (panel, height) in cases.iter().filter_map(panel) {
        panels = panels.add(panel.set("transform", format!("translate(0 {top})")));
        top += height + MARGIN;
    }
    let document = Document::new()
        .set("viewBox", (0.0, 0.0, WIDTH, top))
        .set("width", WIDTH)
        .set("height", top)
        .set("font-family", "Helvetica, Arial, sans-serif")
        .set("font-size", 13)
        .add(rectangle(0.0, 0.0, WIDTH, top, "#ffffff"))
        .add(panels);
    format!("{document}\n")
}

/// A case's heading and bars, and their height.
fn panel(case: &Case) -> Option<(Group, f64)> {
    let metric = case.workload.metrics.first()?;
    let scores = case.scores(metric);
    let largest = scores.iter().map(|score| score.value).reduce(f64::max)?;

    let Params { procs, size } = case.params;
    let title = case.workload.about.replace("{size}", &size.to_string());
    let better = if metric.higher_is_better {
        "longer"
    } else {
        "shorter"
    };
    let axis = case.workload.axis;
    let axis = axis
        .strip_suffix('s')
        .filter(|_| procs == 1)
        .unwrap_or(axis);
    let subtitle = format!("{} at {procs} {axis}; {better} is better", metric.label());
    let mut panel = Group::new()
        .add(
            text(title, MARGIN, 14.0, INK)
                .set("font-size", 15)
                .set("font-weight", "bold"),
        )
        .add(text(subtitle, MARGIN, 33.0, FAINT_INK));

    let mut top = HEADING;
    for score in scores {
        let (colour, weight) = match score.role {
            Role::Subject => ("#0969da", "bold"),
            Role::Peer => ("#8c959f", "normal"),
            Role::Reference => ("#c8d1da", "normal"),
        };
        // `max` also turns the NaN of a panel of zeros into a hairline.
        let length = (score.value / largest * LONGEST_BAR).round().max(1.0);
        let label = |words, x| text(words, x, top + 13.0, INK).set("font-weight", weight);
        let value = format!("{} {}", figure(score.value), metric.unit);
        panel = panel
            .add(label(score.name.to_owned(), BARS_START - 10.0).set("text-anchor", "end"))
            .add(rectangle(BARS_START, top, length, ROW - 5.0, colour))
            .add(label(value, BARS_START + length + 8.0));
        top += ROW;
    }
    Some((panel, top))
}

fn text(words: String, x: f64, y: f64, colour: &str) -> Text {
    Text::new(words).set("x", x).set("y", y).set("fill", colour)
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, colour: &str) -> Rectangle {
    let placed = Rectangle::new().set("x", x).set("y", y);
    placed
        .set("width", width)
        .set("height", height)
        .set("fill", colour)
}
