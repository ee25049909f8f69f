//! Where a line of text lies, and cutting it out upright at one size.

use schuss_vision::Plane;

/// The rows of a strip.
pub(crate) const STRIP_HEIGHT: usize = 32;
/// The height of capitals in a strip.
pub(crate) const STRIP_CAPITALS: f32 = 19.0;
/// The row of a strip that runs through the middle of the capitals. Tails need more room than accents.
const STRIP_MIDDLE: f32 = 14.5;
/// The columns of a strip before the line's start, and at least as many after its end.
const STRIP_MARGIN: f32 = 14.0;

/// A line of text in an image, in pixels from the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Line {
    /// The left end of a line through the middle of its capitals.
    pub start: [f32; 2],
    /// Its length.
    pub length: f32,
    /// The height of its capitals.
    pub height: f32,
    /// Its clockwise turn, in radians.
    pub angle: f32,
    /// How far its middle sags below a straight line.
    pub sag: f32,
    /// Whether it is light on a dark ground.
    pub light: bool,
}

impl Line {
    /// The point so far `along` the line and `below` its middle.
    pub fn point(&self, along: f32, below: f32) -> [f32; 2] {
        let (sine, cosine) = self.angle.sin_cos();
        let share = (along / self.length.max(1.0)).clamp(0.0, 1.0);
        let below = below + 4.0 * self.sag * share * (1.0 - share);
        [self.start[0] + along * cosine - below * sine, self.start[1] + along * sine + below * cosine]
    }

    /// How far along the line a point is, and how far below its middle, if it did not sag.
    pub(crate) fn place_of(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        let ((sine, cosine), x, y) = (self.angle.sin_cos(), x - self.start[0], y - self.start[1]);
        [x * cosine + y * sine, y * cosine - x * sine]
    }

    /// The same line in a picture `factor` times as large.
    pub(crate) fn scaled(self, factor: f32) -> Self {
        let [length, height, sag] = [self.length, self.height, self.sag].map(|size| size * factor);
        Self { start: self.start.map(|at| at * factor), length, height, sag, ..self }
    }

    /// The column of its strip that lies so far along it.
    pub(crate) fn column(&self, along: f32) -> f32 {
        STRIP_MARGIN + along * STRIP_CAPITALS / self.height
    }

    /// How far along it a column of its strip lies.
    pub(crate) fn along(&self, column: f32) -> f32 {
        (column - STRIP_MARGIN) * self.height / STRIP_CAPITALS
    }
}

/// A picture at its own size, at half of that, at a quarter and so on.
#[derive(Clone, Debug)]
pub struct Pyramid {
    pub(crate) levels: Vec<Plane>,
}

impl Pyramid {
    /// The levels of `picture`, down to the smallest that can hold text.
    pub fn new(picture: Plane) -> Self {
        let next = |level: &Plane| (level.width().min(level.height()) >= 20).then(|| level.halved());
        Self { levels: std::iter::successors(Some(picture), next).collect() }
    }

    /// The picture itself.
    pub fn picture(&self) -> &Plane {
        &self.levels[0]
    }

    /// The line as the networks read it: level, 32 pixels high, evenly lit, and dark on light.
    pub fn strip(&self, line: &Line) -> Plane {
        let (picture, line) = self.level_for(line);
        strip(picture, &line)
    }

    /// The smallest level that shows the line about as finely as a strip does, and the line in it.
    pub(crate) fn level_for(&self, line: &Line) -> (&Plane, Line) {
        let level = ((line.height / STRIP_CAPITALS / 0.8).log2() as usize).min(self.levels.len() - 1);
        (&self.levels[level], line.scaled(0.5_f32.powi(level as i32)))
    }
}

pub(crate) fn strip(picture: &Plane, line: &Line) -> Plane {
    let width = ((line.column(line.length) + STRIP_MARGIN) as usize).next_multiple_of(4);
    let middles: Vec<_> = (0..width).map(|column| line.point(line.along(column as f32 + 0.5), 0.0)).collect();
    let ((sine, cosine), step) = (line.angle.sin_cos(), line.height / STRIP_CAPITALS);
    let sign = if line.light { -1.0 } else { 1.0 };
    let cut = Plane::from_fn(width, STRIP_HEIGHT, |column, row| {
        let ([x, y], below) = (middles[column as usize], (row - STRIP_MIDDLE) * step);
        sign * picture.sample(x - below * sine, y + below * cosine)
    });
    cut.standardised([40, STRIP_HEIGHT], 0.02)
}
