//! A decision tree as boxes, from its root down.

use std::collections::BTreeSet;
use std::f64::consts::FRAC_PI_2;

use schuss_core::summary::{Outline, count};
use schuss_core::{Error, Result};

use super::ink::Ink;
use super::scene::{Anchor, Edge, FONT_SIZE, Mark, Point, Scene, fitted, text_width};
use super::{Colour, Figure};

const MOST_LEAVES: usize = 128;
const LONGEST_TEXT: f64 = 200.0;
const BOX_HEIGHT: f64 = 42.0;
/// From one box's top to its children's.
const LEVEL: f64 = 98.0;
const GAP: f64 = 12.0;

impl Figure {
    /// A decision tree of at most 128 leaves. Each class has a colour, and a branch is the thicker
    /// the more rows take it.
    pub fn tree(root: &Outline) -> Result<Self> {
        let leaves = leaves(root);
        if leaves.len() > MOST_LEAVES {
            let given = count(leaves.len());
            return Err(Error::usage(format!("a drawn tree has at most {MOST_LEAVES} leaves, but this has {given}"))
                .with_help("draw it to a smaller depth"));
        }
        let classes: BTreeSet<_> = leaves.iter().filter_map(|leaf| class_of(leaf)).collect();
        let mut drawing = Drawing { classes, rows: root.rows.max(1) as f64, marks: Vec::new(), bottom: 0.0 };
        let placed = Placed::of(root, "");
        drawing.add(&placed, [1.0, 1.0]);
        let (size, description) = ([placed.width + 2.0, drawing.bottom + 1.0], "A decision tree".to_owned());
        Ok(Self(Scene { size, description, marks: drawing.marks }))
    }
}

fn leaves(node: &Outline) -> Vec<&Outline> {
    if node.branches.is_empty() {
        vec![node]
    } else {
        node.branches.iter().flat_map(|(_, child)| leaves(child)).collect()
    }
}

/// The class that a leaf answers with, which is written before its share: "Adelie (97%)".
fn class_of(node: &Outline) -> Option<&str> {
    Some(node.text.strip_suffix("%)").filter(|_| node.branches.is_empty())?.rsplit_once(" (")?.0)
}

/// A node with the room that it and everything below it take.
struct Placed<'a> {
    node: &'a Outline,
    /// Its condition, its question or answer, and its number of rows.
    texts: [String; 3],
    width: f64,
    /// From the left of that room to its box's centre.
    centre: f64,
    /// Each with the distance from the left of this room to the left of its own.
    children: Vec<(f64, Placed<'a>)>,
}

impl<'a> Placed<'a> {
    fn of(node: &'a Outline, condition: &str) -> Self {
        let rows = format!("{} row{}", count(node.rows), if node.rows == 1 { "" } else { "s" });
        let texts = [condition, &node.text, &rows].map(|text| fitted(text, LONGEST_TEXT));
        let half = box_width(&texts).max(text_width(&texts[0])) / 2.0;
        let (mut children, mut width) = (Vec::new(), -GAP);
        for (condition, child) in &node.branches {
            let child = Self::of(child, condition);
            let left = width + GAP;
            width = left + child.width;
            children.push((left, child));
        }
        let centre = |(left, child): &(f64, Self)| left + child.centre;
        let middle = children.first().zip(children.last()).map_or(half, |(a, b)| (centre(a) + centre(b)) / 2.0);
        let overhang = (half - middle).max(0.0);
        children.iter_mut().for_each(|(left, _)| *left += overhang);
        Self { node, texts, width: overhang + width.max(middle + half), centre: overhang + middle, children }
    }
}

fn box_width([_, text, rows]: &[String; 3]) -> f64 {
    text_width(text).max(text_width(rows)) + 14.0
}

struct Drawing<'a> {
    classes: BTreeSet<&'a str>,
    rows: f64,
    marks: Vec<Mark>,
    bottom: f64,
}

impl Drawing<'_> {
    fn add(&mut self, placed: &Placed<'_>, [left, top]: Point) {
        let (x, foot) = (left + placed.centre, top + BOX_HEIGHT);
        for (offset, child) in &placed.children {
            let (from, to) = ([x, foot], [left + offset + child.centre, top + LEVEL - 22.0]);
            let width = (10.0 + 60.0 * child.node.rows as f64 / self.rows).min(70.0).round() / 10.0;
            self.marks.push(Mark::lines(vec![bend(from, to)], Colour::Grey.ink().towards(Ink::PAPER, 0.5), width));
            self.add(child, [left + offset, top + LEVEL]);
        }
        let class = class_of(placed.node).and_then(|own| self.classes.iter().position(|&class| class == own));
        let (fill, line) = match class {
            _ if !placed.children.is_empty() => (Ink::PAPER, Colour::Grey.ink()),
            Some(class) => (Colour::nth(class).ink().towards(Ink::PAPER, 0.84), Colour::nth(class).ink()),
            None => (Ink::PANEL, Colour::Grey.ink().towards(Ink::PAPER, 0.4)),
        };
        let half = box_width(&placed.texts) / 2.0;
        self.marks.push(Mark::solid(rounded([x - half, top], [x + half, foot]), fill, Edge::Lined(line, 1.2)));
        let black = Colour::Black.ink();
        let styles = [(-6.0, black, FONT_SIZE), (18.0, black, FONT_SIZE), (34.0, Ink::LABEL, 11.0)];
        for (text, (down, ink, size)) in placed.texts.iter().cloned().zip(styles) {
            self.marks.push(Mark::Text { at: [x, top + down], text, ink, size, anchor: Anchor::Middle });
        }
        self.bottom = self.bottom.max(foot);
    }
}

/// A curve that leaves one point and reaches the other heading straight down.
fn bend(from: Point, to: Point) -> Vec<Point> {
    let at = |t: f64| {
        let (across, down) = (t * t * (3.0 - 2.0 * t), t * (1.8 - 2.4 * t + 1.6 * t * t));
        [from[0] + across * (to[0] - from[0]), from[1] + down * (to[1] - from[1])]
    };
    (0..=24).map(|step| at(f64::from(step) / 24.0)).collect()
}

fn rounded([left, top]: Point, [right, bottom]: Point) -> Vec<Point> {
    const RADIUS: f64 = 6.0;
    let (left, top, right, bottom) = (left + RADIUS, top + RADIUS, right - RADIUS, bottom - RADIUS);
    let arc = |([x, y], quarter): (Point, u8)| {
        let angles = (0..=4).map(move |step| FRAC_PI_2 * (f64::from(quarter) + f64::from(step) / 4.0));
        angles.map(move |angle| [x + RADIUS * angle.cos(), y + RADIUS * angle.sin()])
    };
    [[right, bottom], [left, bottom], [left, top], [right, top]].into_iter().zip(0..).flat_map(arc).collect()
}
