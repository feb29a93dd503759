//! One metric against another, with a curve for each sweep.

use crate::chart::{open_svg, rectangle, text, width_of};

const WIDTH: f64 = 640.0;
const LEFT: f64 = 78.0;
const RIGHT: f64 = WIDTH - 28.0;
const TOP: f64 = 40.0;
const BOTTOM: f64 = 380.0;
/// Where the legend begins, below the horizontal axis and its title.
const LEGEND_TOP: f64 = BOTTOM + 62.0;
const LINE_HEIGHT: f64 = 16.0;
/// An axis spans at least so much, so that noise does not look like a result.
const LEAST_SPAN: f64 = 0.02;
/// The share of its span that an axis leaves free at either end.
const PADDING: f64 = 0.12;
const MOST_TICKS: f64 = 8.0;
const INK: &str = "#444444";
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];

/// A variant, with its ratios to the baseline.
pub(crate) struct Point {
    pub label: String,
    pub x: f64,
    pub y: f64,
}

/// The points of one sweep, or without a name, those that are in none.
pub(crate) struct Series {
    pub name: Option<String>,
    pub points: Vec<Point>,
}

struct Axis {
    low: f64,
    high: f64,
    /// Where those two are in the picture.
    ends: [f64; 2],
}

impl Axis {
    fn new(values: impl Iterator<Item = f64> + Clone, ends: [f64; 2]) -> Self {
        let (least, greatest) = (values.clone().fold(1.0, f64::min), values.fold(1.0, f64::max));
        let reach = (greatest - least).max(LEAST_SPAN) * (0.5 + PADDING);
        let middle = least.midpoint(greatest);
        Self { low: middle - reach, high: middle + reach, ends }
    }

    fn position(&self, value: f64) -> f64 {
        let [start, end] = self.ends;
        start + (end - start) * (value - self.low) / (self.high - self.low)
    }

    /// The position and the text of each round value.
    fn ticks(&self) -> Vec<(f64, String)> {
        let least_step = (self.high - self.low) / MOST_TICKS;
        let power = 10_f64.powf(least_step.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
        let step = steps.into_iter().find(|&step| step >= least_step).unwrap_or(10.0 * power);
        let decimals = (-step.log10()).ceil().max(0.0) as usize;
        let multiples = (self.low.max(0.0) / step).ceil() as i64..=(self.high / step).floor() as i64;
        let values = multiples.map(|multiple| multiple as f64 * step);
        values.map(|value| (self.position(value), format!("{value:.decimals$}"))).collect()
    }
}

fn grid(horizontal: &Axis, vertical: &Axis) -> String {
    let mut svg = String::new();
    for (x, label) in horizontal.ticks() {
        svg += &rectangle(x - 0.5, TOP, 1.0, BOTTOM - TOP, "#e4e4e0");
        svg += &text(x, BOTTOM + LINE_HEIGHT, r#" text-anchor="middle""#, &label);
    }
    for (y, label) in vertical.ticks() {
        svg += &rectangle(LEFT, y - 0.5, RIGHT - LEFT, 1.0, "#e4e4e0");
        svg += &text(LEFT - 6.0, y + 4.0, r#" text-anchor="end""#, &label);
    }
    svg + &rectangle(LEFT, BOTTOM, RIGHT - LEFT, 1.0, INK) + &rectangle(LEFT, TOP, 1.0, BOTTOM - TOP, INK)
}

/// The points of a series that fall on one spot, in the picture's coordinates, with their labels joined.
fn spots(series: &Series, horizontal: &Axis, vertical: &Axis) -> Vec<Point> {
    let mut spots: Vec<Point> = Vec::new();
    for point in &series.points {
        let (x, y) = (horizontal.position(point.x), vertical.position(point.y));
        match spots.iter_mut().find(|spot| (spot.x - x).hypot(spot.y - y) < 1.0) {
            Some(spot) => spot.label += &format!(", {}", point.label),
            None => spots.push(Point { label: point.label.clone(), x, y }),
        }
    }
    spots
}

/// A rectangle that a mark or a label covers.
#[derive(Clone, Copy)]
struct Area {
    left: f64,
    top: f64,
    width: f64,
}

impl Area {
    const HEIGHT: f64 = 12.0;

    fn of_mark(spot: &Point) -> Self {
        Self { left: spot.x - Self::HEIGHT / 2.0, top: spot.y - Self::HEIGHT / 2.0, width: Self::HEIGHT }
    }

    fn overlaps(self, other: Self) -> bool {
        let across = self.left < other.left + other.width && other.left < self.left + self.width;
        across && (self.top - other.top).abs() < Self::HEIGHT
    }
}

/// Writes a label beside its spot, in the nearest place that is not taken yet, and takes that.
fn label(spot: &Point, colour: &str, taken: &mut Vec<Area>) -> String {
    let (mark, width) = (Area::of_mark(spot), width_of(&spot.label));
    let sides = [mark.left + mark.width + 1.0, mark.left - width - 1.0];
    let tops = [-0.8, 0.8, -1.9, 1.9, -3.0, 3.0].map(|lines| mark.top + lines * Area::HEIGHT);
    let places = tops.map(|top| sides.map(|left| Area { left, top, width }));
    let is_free = |place: &&Area| {
        let fits = place.left > LEFT && place.left + width < WIDTH;
        fits && !taken.iter().any(|&other| place.overlaps(other))
    };
    let place = *places.iter().flatten().find(is_free).unwrap_or(&places[0][0]);
    taken.push(place);
    let attributes = format!(r#" text-anchor="middle" fill="{colour}""#);
    text(place.left + width / 2.0, place.top + Area::HEIGHT - 2.0, &attributes, &spot.label)
}

/// The picture, with these titles on its horizontal and its vertical axis.
pub(crate) fn draw(title: &str, [across, up]: [&str; 2], all: &[Series]) -> String {
    let points = all.iter().flat_map(|series| &series.points);
    let horizontal = Axis::new(points.clone().map(|point| point.x), [LEFT, RIGHT]);
    let vertical = Axis::new(points.map(|point| point.y), [BOTTOM, TOP]);
    let curves = all.iter().filter(|series| series.name.is_some()).count();
    let mut svg = open_svg(WIDTH, LEGEND_TOP + curves as f64 * LINE_HEIGHT, title);
    svg += &grid(&horizontal, &vertical);
    svg += &text(LEFT.midpoint(RIGHT), BOTTOM + 2.3 * LINE_HEIGHT, r#" text-anchor="middle""#, across);
    svg += &text(-TOP.midpoint(BOTTOM), 22.0, r#" text-anchor="middle" transform="rotate(-90)""#, up);

    let marks = all.iter().flat_map(|series| spots(series, &horizontal, &vertical));
    let mut taken: Vec<Area> = marks.map(|spot| Area::of_mark(&spot)).collect();
    let mut curves_drawn = 0;
    for series in all {
        let mut colour = INK;
        if let Some(name) = &series.name {
            colour = COLOURS[curves_drawn % COLOURS.len()];
            let corner = |point: &Point| {
                format!("{:.1},{:.1}", horizontal.position(point.x), vertical.position(point.y))
            };
            let corners = series.points.iter().map(corner).collect::<Vec<_>>().join(" ");
            svg += &format!(
                "<polyline points=\"{corners}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"1.5\"/>\n"
            );
            let y = LEGEND_TOP + curves_drawn as f64 * LINE_HEIGHT;
            svg += &rectangle(LEFT, y - 5.0, 20.0, 2.0, colour);
            svg += &text(LEFT + 26.0, y, "", name);
            curves_drawn += 1;
        }
        // A variant of its own is a ring, in which a sweep's point on the same spot still shows.
        let (radius, fill) = if series.name.is_some() { (3.0, colour) } else { (5.5, "none") };
        for spot in spots(series, &horizontal, &vertical) {
            let Point { x, y, .. } = spot;
            svg += &format!(
                "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\" fill=\"{fill}\" stroke=\"{colour}\"/>\n"
            );
            svg += &label(&spot, colour, &mut taken);
        }
    }
    svg + "</svg>\n"
}
