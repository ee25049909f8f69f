//! A scene written as SVG.

use maud::{Markup, html};

use super::ink::Ink;
use super::scene::{Anchor, DASHES, Edge, FONT_SIZE, Mark, Point, Scene};
use crate::text::shortened;

pub fn write(scene: &Scene) -> String {
    let [width, height] = scene.size.map(px);
    let svg = html! {
        svg.plot xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={"0 0 " (width) " " (height)}
            role="img" font-family="system-ui,Helvetica,Arial,sans-serif" font-size=(FONT_SIZE)
            stroke-linecap="round" stroke-linejoin="round" fill-rule="evenodd" {
            @if !scene.description.is_empty() { title { (shortened(&scene.description, 200)) } }
            rect.paper color=(hex(Ink::PAPER)) fill="currentColor" width=(width) height=(height) {}
            (elements(&scene.marks))
        }
    };
    // These two are no characters of XML, and one of them would make the whole file unreadable.
    svg.into_string().replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn elements(marks: &[Mark]) -> Markup {
    html! { @for mark in marks.iter().filter(|mark| !mark.is_blank()) { (element(mark)) } }
}

fn element(mark: &Mark) -> Markup {
    match mark {
        Mark::Area { rings, ink, opacity, edge } => {
            let line = if let Edge::Lined(ink, width) = edge { Some((hex(*ink), width)) } else { None };
            let (line, width) = line.unzip();
            html! {
                path class=[ink.class] color=(hex(*ink)) fill="currentColor"
                    fill-opacity=[(*opacity < 1.0).then_some(opacity)] stroke=[line] stroke-width=[width]
                    shape-rendering=[matches!(edge, Edge::Crisp).then_some("crispEdges")] d=(path(rings, "Z")) {}
            }
        }
        Mark::Stroke { lines, ink, width, dashed } => html! {
            path class=[ink.class] color=(hex(*ink)) fill="none" stroke="currentColor" stroke-width=(width)
                stroke-dasharray=[dashed.then(|| format!("{} {}", DASHES[0], DASHES[1]))] d=(path(lines, "")) {}
        },
        Mark::Dots { centres, ink, opacity, radius, marker } => html! {
            g class=[ink.class] color=(hex(*ink)) fill="currentColor" fill-opacity=(opacity) {
                @for &centre in centres {
                    @match marker.corners(centre, *radius) {
                        Some(corners) => { path d=(path(&[corners], "Z")) {} }
                        None => { (circle(centre, *radius)) }
                    }
                }
            }
        },
        Mark::Rings { centres, ink, radius, width } => html! {
            g class=[ink.class] color=(hex(*ink)) fill="none" stroke="currentColor" stroke-width=(width) {
                @for &centre in centres { (circle(centre, *radius)) }
            }
        },
        Mark::Text { at: [x, y], text, ink, size, anchor } => {
            let anchor = match anchor {
                Anchor::Start => None,
                Anchor::Middle => Some("middle"),
                Anchor::End => Some("end"),
            };
            html! {
                text class=[ink.class] color=(hex(*ink)) fill="currentColor" text-anchor=[anchor]
                    font-size=[(*size != FONT_SIZE).then_some(size)] x=(px(*x)) y=(px(*y)) { (text) }
            }
        }
        Mark::Moved { by: [x, y], marks } => html! {
            g transform={"translate(" (px(*x)) " " (px(*y)) ")"} { (elements(marks)) }
        },
    }
}

fn circle([x, y]: Point, radius: f64) -> Markup {
    html! { circle cx=(px(x)) cy=(px(y)) r=(radius) {} }
}

fn path(lines: &[Vec<Point>], ending: &str) -> String {
    let step = |(index, &[x, y]): (usize, &Point)| format!("{}{} {}", if index == 0 { 'M' } else { 'L' }, px(x), px(y));
    let line = |line: &Vec<Point>| line.iter().enumerate().map(step).collect::<String>() + ending;
    lines.iter().filter(|line| line.len() > 1).map(line).collect()
}

fn hex(Ink { rgb: [red, green, blue], .. }: Ink) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// A tenth of a pixel is as fine as the eye needs, and keeps the file small.
fn px(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
