//! A grey picture, and what is done to one before a network sees it.

/// A picture of one channel, row by row, from 0 for black to 1 for white.
///
/// Positions are continuous: the centre of the first pixel is at (0.5, 0.5).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plane {
    width: usize,
    height: usize,
    values: Vec<f32>,
}

impl Plane {
    /// A picture of these values.
    ///
    /// # Panics
    /// Unless there are `width · height` of them, and at least one.
    pub fn new(width: usize, height: usize, values: Vec<f32>) -> Self {
        assert!(!values.is_empty() && values.len() == width * height, "{width} × {height} pixels");
        Self { width, height, values }
    }

    /// A picture of one shade.
    pub fn filled(width: usize, height: usize, shade: f32) -> Self {
        Self::new(width, height, vec![shade; width * height])
    }

    /// The picture that has `shade(x, y)` at the centre of each pixel.
    pub fn from_fn(width: usize, height: usize, mut shade: impl FnMut(f32, f32) -> f32) -> Self {
        let mut plane = Self::filled(width, height, 0.0);
        plane.change(|x, y, _| shade(x, y));
        plane
    }

    /// The pixels in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Every pixel.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Every pixel, to change.
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// One row.
    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[y * self.width..][..self.width]
    }

    /// One row, to change.
    pub fn row_mut(&mut self, y: usize) -> &mut [f32] {
        &mut self.values[y * self.width..][..self.width]
    }

    /// Replaces each pixel by `shade(x, y, its value)`.
    pub fn change(&mut self, mut shade: impl FnMut(f32, f32, f32) -> f32) {
        for (y, row) in self.values.chunks_exact_mut(self.width).enumerate() {
            let y = y as f32 + 0.5;
            row.iter_mut().zip(0..).for_each(|(value, x): (_, i32)| *value = shade(x as f32 + 0.5, y, *value));
        }
    }

    /// The shade at any position, between the four nearest pixels. The edges go on for ever.
    #[inline(always)]
    pub fn sample(&self, x: f32, y: f32) -> f32 {
        let between = |at: f32, len: usize| {
            let at = (at - 0.5).clamp(0.0, (len - 1) as i32 as f32);
            let before = at as i32;
            (before as usize, (before as usize + 1).min(len - 1), at - before as f32)
        };
        let ((left, right, across), (top, bottom, down)) = (between(x, self.width), between(y, self.height));
        let along = |row: usize| {
            let (left, right) = (self.values[row * self.width + left], self.values[row * self.width + right]);
            left + across * (right - left)
        };
        let above = along(top);
        above + down * (along(bottom) - above)
    }

    /// The picture at half the size: the mean of each four pixels.
    #[must_use]
    pub fn halved(&self) -> Self {
        let mut half = Self::filled(self.width.div_ceil(2), self.height.div_ceil(2), 0.0);
        for y in 0..half.height {
            let pairs = self.row(2 * y).chunks(2).zip(self.row((2 * y + 1).min(self.height - 1)).chunks(2));
            for (mean, (above, below)) in half.row_mut(y).iter_mut().zip(pairs) {
                *mean = (above[0] + above[above.len() - 1] + below[0] + below[below.len() - 1]) / 4.0;
            }
        }
        half
    }

    /// The picture at any size.
    #[must_use]
    pub fn resized(&self, width: usize, height: usize) -> Self {
        let steps = [self.width as f32 / width as f32, self.height as f32 / height as f32];
        // Pixels that sampling would step over are first spread to their neighbours.
        let smooth = self.box_means(steps.map(|step| (step / 2.0) as usize));
        Self::from_fn(width, height, |x, y| smooth.sample(x * steps[0], y * steps[1]))
    }

    /// The picture after a Gaussian blur, with these standard deviations across and down.
    #[must_use]
    pub fn blurred(&self, deviations: [f32; 2]) -> Self {
        let [across, down] = deviations.map(|deviation| {
            let reach = (2.5 * deviation).round() as i32;
            let bell: Vec<f32> =
                (-reach..=reach).map(|at| (-0.5 * (at as f32 / deviation.max(0.1)).powi(2)).exp()).collect();
            let total: f32 = bell.iter().sum();
            bell.into_iter().map(|weight| weight / total).collect::<Vec<_>>()
        });
        let add = |weight: f32, row: &[f32], sums: &mut [f32]| {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
        };
        let (mut blurred, reach) = (Self::filled(self.width, self.height, 0.0), across.len() / 2);
        let mut wide = vec![0.0; self.width + 2 * reach];
        for y in 0..self.height {
            wide.fill(0.0);
            for (tap, &weight) in down.iter().enumerate() {
                add(
                    weight,
                    self.row((y + tap).saturating_sub(down.len() / 2).min(self.height - 1)),
                    &mut wide[reach..],
                );
            }
            let (first, last) = (wide[reach], wide[reach + self.width - 1]);
            wide[..reach].fill(first);
            wide[reach + self.width..].fill(last);
            across.iter().enumerate().for_each(|(tap, &weight)| add(weight, &wide[tap..], blurred.row_mut(y)));
        }
        blurred
    }

    /// The mean of the pixels that lie within `reach` of each, across and down.
    fn box_means(&self, [across, down]: [usize; 2]) -> Self {
        let mut means = Self::filled(self.width, self.height, 0.0);
        let (mut columns, mut running) = (vec![0.0_f64; self.width], vec![0.0_f64; self.width + 1]);
        let spans: Vec<_> =
            (0..self.width).map(|x| (x.saturating_sub(across), (x + across + 1).min(self.width))).collect();
        let shares: Vec<_> = spans.iter().map(|(left, right)| 1.0 / (right - left) as f64).collect();
        let mut rows = 0..0;
        for y in 0..self.height {
            let wanted = y.saturating_sub(down)..(y + down + 1).min(self.height);
            let changes =
                (rows.start..wanted.start).map(|row| (row, -1.0)).chain((rows.end..wanted.end).map(|row| (row, 1.0)));
            for (row, sign) in changes {
                columns.iter_mut().zip(self.row(row)).for_each(|(sum, &value)| *sum += sign * f64::from(value));
            }
            rows = wanted;
            let (mut total, row_share) = (0.0, 1.0 / rows.len() as f64);
            for (running, column) in running[1..].iter_mut().zip(&columns) {
                total += column;
                *running = total * row_share;
            }
            for (mean, (&(left, right), share)) in means.row_mut(y).iter_mut().zip(spans.iter().zip(&shares)) {
                *mean = ((running[right] - running[left]) * share) as f32;
            }
        }
        means
    }

    /// Each pixel less the mean of those within `reach`, over their standard deviation. This takes out uneven light
    /// and weak contrast. Contrast well below `floor` stays weak.
    #[must_use]
    pub fn standardised(&self, reach: [usize; 2], floor: f32) -> Self {
        let (mut centred, mut squares) = (self.box_means(reach), self.clone());
        for (centred, value) in centred.values.iter_mut().zip(&mut squares.values) {
            *centred = *value - *centred;
            *value = *centred * *centred;
        }
        let variances = squares.box_means(reach);
        centred
            .values
            .iter_mut()
            .zip(variances.values)
            .for_each(|(value, variance)| *value /= (variance + floor * floor).sqrt());
        centred
    }
}
