//! What a camera or a scanner does to a picture.

use std::sync::LazyLock;

use schuss_core::Rng;
use schuss_vision::Plane;

use super::Dice;

/// Adds uneven light, blur, noise and compression, at most as much as leaves capitals of `height` pixels readable.
pub(super) fn capture(picture: &mut Plane, height: f32, rng: &mut Rng) {
    if rng.chance(0.5) {
        light_unevenly(picture, height, rng);
    }
    if rng.chance(0.75) {
        let deviation = (height * rng.between(0.0, 0.085)).min(2.0) * rng.between(0.5, 1.0) + 0.2;
        let smear = if rng.chance(0.2) { rng.ratio(0.7, 1.5) } else { 1.0 };
        *picture = picture.blurred([deviation * smear, deviation / smear]);
    }
    let (darkest, lightest) =
        picture.values().iter().fold((1.0_f32, 0.0_f32), |(low, high), &shade| (low.min(shade), high.max(shade)));
    let contrast = (lightest - darkest).max(0.1);
    if rng.chance(0.7) {
        let deviation = contrast * rng.ratio(0.004, 0.06);
        picture.values_mut().iter_mut().for_each(|shade| *shade += rng.about(deviation));
    }
    if rng.chance(0.2) {
        let (soft, strength) = (picture.blurred([rng.between(0.8, 1.6); 2]), rng.between(0.4, 1.8));
        picture
            .values_mut()
            .iter_mut()
            .zip(soft.values())
            .for_each(|(shade, soft)| *shade += strength * (*shade - soft));
    }
    if rng.chance(0.4) {
        compress(picture, contrast * rng.ratio(0.015, 0.12) * (height / 16.0).min(1.0));
    }
    picture.values_mut().iter_mut().for_each(|shade| *shade = shade.clamp(0.0, 1.0));
}

fn light_unevenly(picture: &mut Plane, height: f32, rng: &mut Rng) {
    let (cell, depth) = (height * rng.ratio(2.0, 12.0), rng.between(0.05, 0.5));
    let cells = |len: usize| (len as f32 / cell) as usize + 2;
    let light = Plane::from_fn(cells(picture.width()), cells(picture.height()), |_, _| 1.05 - rng.between(0.0, depth));
    // The edge of a shadow, often level like that of a ledge above a sign.
    let angle = if rng.chance(0.5) { rng.about(0.1) } else { rng.between(0.0, 6.3) };
    let edge = [picture.width(), picture.height()].map(|len| rng.between(0.0, len as f32));
    let ((sine, cosine), softness) = (angle.sin_cos(), rng.ratio(1.0, height.max(1.0)));
    let shadow = if rng.chance(0.25) { rng.between(0.2, 0.6) } else { 0.0 };
    picture.change(|x, y, shade| {
        let shaded = (((x - edge[0]) * sine - (y - edge[1]) * cosine) / softness).clamp(0.0, 1.0);
        shade * light.sample(x / cell, y / cell) * (1.0 - shadow * shaded)
    });
}

type Block = [[f32; 8]; 8];

/// The cosine transform's matrix, and its transpose.
static COSINES: LazyLock<[Block; 2]> = LazyLock::new(|| {
    let wave = |frequency: usize, at: usize| match frequency {
        0 => 0.125_f32.sqrt(),
        _ => 0.5 * (std::f32::consts::PI * frequency as f32 * (at as f32 + 0.5) / 8.0).cos(),
    };
    use std::array::from_fn;
    [from_fn(|i| from_fn(|j| wave(i, j))), from_fn(|i| from_fn(|j| wave(j, i)))]
});

/// Rounds the cosine coefficients of each block as JPEG does, the finer ones more coarsely.
fn compress(picture: &mut Plane, step: f32) {
    let times = |left: &Block, right: &Block| {
        left.map(|factors| {
            let mut sum = [0.0; 8];
            for (factor, row) in factors.iter().zip(right) {
                sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
            }
            sum
        })
    };
    let [cosines, turned] = &*COSINES;
    for top in (0..picture.height() / 8).map(|block| 8 * block) {
        for left in (0..picture.width() / 8).map(|block| 8 * block) {
            let block = std::array::from_fn(|y| std::array::from_fn(|x| picture.row(top + y)[left + x]));
            let mut waves = times(&times(cosines, &block), turned);
            for (at, wave) in waves.as_flattened_mut().iter_mut().enumerate() {
                let step = step * (1.0 + 0.6 * (at / 8 + at % 8) as f32);
                *wave = ((*wave / step + 0.5_f32.copysign(*wave)) as i32) as f32 * step;
            }
            for (y, row) in times(&times(turned, &waves), cosines).iter().enumerate() {
                picture.row_mut(top + y)[left..][..8].copy_from_slice(row);
            }
        }
    }
}
