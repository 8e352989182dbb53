//! The timeline and the memory curve, in SVG and over the same axis of time.

use std::time::{Duration, Instant};

use braze_exec::{Span, Summary};

use super::html::{Html, element, sequence, text};
use super::{by_mnemonic, mebibytes, seconds};

const WIDTH: f64 = 1000.0;
const AXIS_HEIGHT: f64 = 20.0;
const TALLEST_LANE: f64 = 22.0;
const TALLEST_TIMELINE: f64 = 520.0;
const MEMORY_HEIGHT: f64 = 120.0;
/// The style sheet's colours. The last is for all remaining mnemonics.
const COLOURS: [&str; 6] = ["c0", "c1", "c2", "c3", "c4", "c5"];

pub struct Axis {
    pub start: Instant,
    pub length: Duration,
}

impl Axis {
    fn x(&self, time: Instant) -> f64 {
        WIDTH * time.saturating_duration_since(self.start).div_duration_f64(self.length)
    }

    /// Puts `shapes` over a grid, with the times below.
    fn frame(&self, description: &str, height: f64, shapes: Html) -> Html {
        const TICKS: u32 = 5;
        let tick = |number: u32| {
            let x = WIDTH * f64::from(number) / f64::from(TICKS);
            let anchor = match number {
                0 => "start",
                TICKS => "end",
                _ => "middle",
            };
            let line = element("path", &[("class", "grid"), ("d", &format!("M{x} 0V{height}"))], Html::default());
            let (x, y) = (x.to_string(), (height + 15.0).to_string());
            let time = text(seconds(self.length * number / TICKS));
            sequence([line, element("text", &[("x", &x), ("y", &y), ("text-anchor", anchor)], time)])
        };
        let view = format!("0 0 {WIDTH} {}", height + AXIS_HEIGHT);
        let attributes = [("viewBox", view.as_str()), ("role", "img"), ("aria-label", description)];
        element("svg", &attributes, (0..=TICKS).map(tick).chain([shapes]).collect())
    }
}

/// A lane for each slot that commands ran in, under one for the critical path.
pub fn timeline(summary: &Summary, axis: &Axis) -> Html {
    let Some(last_slot) = summary.spans.iter().map(|span| span.slot).max() else { return Html::default() };
    let lanes = (last_slot + 1) as f64;
    let lane_height = TALLEST_LANE.min(TALLEST_TIMELINE / lanes);
    let bar = |span: &Span, class: &str, top: f64, height: f64| {
        let left = axis.x(span.start);
        let width = (axis.x(span.start + span.wall) - left).max(0.3);
        let outline = format!("M{left:.1} {top:.1}h{width:.1}v{height:.1}h-{width:.1}z");
        let (action, time, memory) = (&span.action, seconds(span.wall), mebibytes(span.peak_memory));
        let tip = format!("{}\n{}\n{time}, {memory}, {}", action.describe(), action.owner.label, span.runner_name());
        element("path", &[("class", class), ("d", &outline)], element("title", &[], text(tip)))
    };
    let mut bars: Vec<Html> = summary.critical_path.iter().map(|span| bar(span, "critical", 0.0, 8.0)).collect();
    let key = |class, name: &str| {
        element("li", &[], sequence([element("i", &[("class", class)], Html::default()), text(name)]))
    };
    let mut legend = vec![key("critical", "critical path")];
    let groups = by_mnemonic(&summary.spans);
    for (position, (mnemonic, spans)) in groups.iter().enumerate() {
        let colour = COLOURS[position.min(COLOURS.len() - 1)];
        let is_shared = position == COLOURS.len() - 1 && groups.len() > COLOURS.len();
        if position < COLOURS.len() {
            legend.push(key(colour, if is_shared { "others" } else { mnemonic }));
        }
        for span in spans {
            bars.push(bar(span, colour, 12.0 + span.slot as f64 * lane_height, lane_height * 0.85));
        }
    }
    let chart = axis.frame("When each command ran", 12.0 + lanes * lane_height, sequence(bars));
    sequence([element("ul", &[("class", "legend")], sequence(legend)), chart])
}

/// An upper bound: each command counts with its peak for as long as it runs.
pub fn memory(spans: &[Span], axis: &Axis) -> Html {
    let change = |span: &Span| {
        let bytes = span.peak_memory.cast_signed();
        [(span.start, bytes), (span.start + span.wall, -bytes)]
    };
    let mut levels: Vec<(Instant, i64)> = spans.iter().flat_map(change).collect();
    levels.sort_unstable();
    let mut in_use = 0;
    for (_, level) in &mut levels {
        in_use += *level;
        *level = in_use;
    }
    let Some(most) = levels.iter().map(|(_, level)| *level).max().filter(|most| *most > 0) else {
        return Html::default();
    };
    let step = |(time, level): &(Instant, i64)| {
        format!("H{:.1}V{:.1}", axis.x(*time), MEMORY_HEIGHT * (1.0 - *level as f64 / most as f64))
    };
    let outline = format!("M0 {MEMORY_HEIGHT}{}z", levels.iter().map(step).collect::<String>());
    let caption = format!(
        "The sum of the peaks of the commands that were running. The top is {}.",
        mebibytes(most.cast_unsigned())
    );
    let curve = element("path", &[("class", COLOURS[0]), ("d", &outline)], Html::default());
    sequence([element("p", &[("class", "aside")], text(&caption)), axis.frame(&caption, MEMORY_HEIGHT, curve)])
}
