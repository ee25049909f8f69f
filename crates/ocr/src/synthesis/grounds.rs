//! What lies behind and around text in a photograph.
//!
//! Shapes of all sizes that hide each other, like dead leaves, have much the same edges as real scenes do.

use schuss_core::{Rng, Run};
use schuss_vision::Plane;

use super::Dice;

const SIDE: usize = 256;

/// Pictures without text, which wrap round at their edges.
#[derive(Clone, Debug)]
pub(super) struct Grounds(Vec<Plane>);

impl Grounds {
    pub fn new(count: usize, run: &Run) -> Self {
        Self(run.map(0..count, |number| leaves(&mut run.rng(number as u64))))
    }

    /// A piece of one, turned or mirrored, with shades from 0 to 1 in either order.
    pub fn piece(&self, width: usize, height: usize, rng: &mut Rng) -> Plane {
        let (ground, left, top) = (rng.pick(&self.0).values(), rng.below(SIDE), rng.below(SIDE));
        let (steps, mirror, negative) =
            (*rng.pick(&[[1, SIDE], [SIDE, 1]]), rng.below(2) * (SIDE - 1), rng.chance(0.5));
        Plane::from_fn(width, height, |x, y| {
            let shade =
                ground[(((x as usize + left) % SIDE) ^ mirror) * steps[0] + (y as usize + top) % SIDE * steps[1]];
            if negative { 1.0 - shade } else { shade }
        })
    }
}

fn leaves(rng: &mut Rng) -> Plane {
    let mut ground = Plane::filled(SIDE, SIDE, rng.between(0.0, 1.0));
    let (smallest, contrast, built) = (rng.ratio(1.2, 12.0), rng.between(0.3, 1.0), rng.between(0.0, 1.0));
    let (usual_angle, mut area) = (rng.about(0.2), 0.0);
    while area < (2 * SIDE * SIDE) as f32 {
        // As many shapes of each size as make each size cover the same area.
        let radius = (smallest / rng.between(0.0005, 1.0).sqrt()).min(90.0);
        let is_built = rng.chance(built);
        let long = if is_built { rng.ratio(1.0, 10.0) } else { rng.ratio(1.0, 2.5) };
        let radii = [(radius * long.sqrt()).min(120.0), radius / long.sqrt()];
        let angle =
            if is_built { usual_angle + rng.pick(&[0.0, 1.57]) + rng.about(0.05) } else { rng.between(0.0, 3.2) };
        let shade = 0.5 + contrast * rng.between(-0.5, 0.5);
        let pattern = Pattern::pick(radius, contrast, rng);
        drop_leaf(&mut ground, radii, angle, is_built, rng, |u, v, rng| shade + pattern.at(u, v, rng));
        area += 3.5 * radii[0] * radii[1];
    }
    ground
}

/// How the shade varies within one shape.
#[derive(Clone, Copy)]
enum Pattern {
    Slope(f32),
    Grain(f32),
    /// Bars or a grid, as of a fence or a grille: a depth, a pitch along each side, and a bar's share of it.
    Bars(f32, [f32; 2], f32),
}

impl Pattern {
    fn pick(radius: f32, contrast: f32, rng: &mut Rng) -> Self {
        match rng.below(10) {
            0..2 => Self::Grain(rng.between(0.02, 0.15)),
            2..5 if radius > 8.0 => {
                let pitches = [(); 2].map(|()| if rng.chance(0.7) { rng.ratio(3.0, 20.0) } else { 1e6 });
                Self::Bars(contrast * rng.between(-0.7, 0.7), pitches, rng.between(0.15, 0.6))
            }
            _ => Self::Slope(rng.about(0.1) / radius),
        }
    }

    fn at(self, u: f32, v: f32, rng: &mut Rng) -> f32 {
        match self {
            Self::Slope(slope) => slope * v,
            Self::Grain(deviation) => rng.about(deviation),
            Self::Bars(depth, pitches, share) => {
                let on_bar = |at: f32, pitch: f32| (at / pitch + 100.8).fract() < share;
                depth * f32::from(on_bar(u, pitches[0]) || on_bar(v, pitches[1]))
            }
        }
    }
}

fn drop_leaf(
    ground: &mut Plane,
    radii: [f32; 2],
    angle: f32,
    square: bool,
    rng: &mut Rng,
    shade: impl Fn(f32, f32, &mut Rng) -> f32,
) {
    let ((sine, cosine), left, top) = (angle.sin_cos(), rng.below(SIDE), rng.below(SIDE));
    let reach = [radii[0] * cosine.abs() + radii[1] * sine.abs(), radii[0] * sine.abs() + radii[1] * cosine.abs()];
    let rim = if rng.chance(0.12) { rng.between(1.0, 3.0) } else { f32::MAX };
    for row in 0..2 * reach[1] as usize + 2 {
        for column in 0..2 * reach[0] as usize + 2 {
            let (x, y) = (column as f32 - reach[0], row as f32 - reach[1]);
            let (u, v) = (x * cosine + y * sine, y * cosine - x * sine);
            let inside = match square {
                true => (radii[0] - u.abs()).min(radii[1] - v.abs()),
                false => (1.0 - ((u / radii[0]).powi(2) + (v / radii[1]).powi(2)).sqrt()) * radii[1],
            };
            if inside > 0.0 && inside < rim {
                let under = &mut ground.row_mut((top + row) % SIDE)[(left + column) % SIDE];
                *under += inside.min(1.0) * (shade(u, v, rng).clamp(0.0, 1.0) - *under);
            }
        }
    }
}
