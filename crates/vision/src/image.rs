//! PNG and JPEG files.

use std::io::Cursor;
use std::path::Path;

use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage};
use schuss_core::{Error, Result};

use crate::Plane;

/// The most pixels in an image.
pub const MAX_PIXELS: u64 = 120_000_000;
/// The most pixels along one side of an image.
pub const MAX_SIDE: u32 = 30_000;
const MAX_FILE_BYTES: u64 = 1 << 30;

/// A colour image, upright and opaque.
#[derive(Clone, Debug, PartialEq)]
pub struct Image(RgbImage);

impl Image {
    /// Reads a PNG or JPEG file, whatever its name ends in, and turns it as its EXIF orientation says.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let unreadable = |cause| Error::file("read", path, &cause);
        let file = std::fs::File::open(path).map_err(unreadable)?;
        if file.metadata().map_err(unreadable)?.len() > MAX_FILE_BYTES {
            return Err(Error::data("the file is larger than the 1 GiB that an image may be").within(path.display()));
        }
        let mut bytes = Vec::new();
        std::io::Read::read_to_end(&mut std::io::Read::take(file, MAX_FILE_BYTES), &mut bytes).map_err(unreadable)?;
        Self::decode(&bytes).map_err(|error| error.within(path.display()))
    }

    /// Reads the bytes of a PNG or JPEG file.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let format =
            image::guess_format(bytes).ok().filter(|format| matches!(format, ImageFormat::Png | ImageFormat::Jpeg));
        let format =
            format.ok_or_else(|| Error::data("this is no PNG or JPEG image").with_help("save it as one of them"))?;
        let damaged =
            |cause: &str| Error::data(format!("the image is damaged: {cause}")).with_help("copy or save it again");
        let failed = |cause: ImageError| damaged(cause.to_string().trim());
        let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
        let mut limits = Limits::default();
        limits.max_alloc = Some(8 * MAX_PIXELS + (64 << 20));
        reader.limits(limits);
        let mut decoder = reader.into_decoder().map_err(failed)?;
        let (width, height) = decoder.dimensions();
        require_size(width as usize, height as usize)?;
        if format == ImageFormat::Jpeg && is_cut_short(bytes) {
            return Err(damaged("the file ends before the picture does"));
        }
        let orientation = decoder.orientation().map_err(failed)?;
        let mut image = DynamicImage::from_decoder(decoder).map_err(failed)?;
        image.apply_orientation(orientation);
        Ok(Self(if image.color().has_alpha() { flattened(image) } else { image.into_rgb8() }))
    }

    /// The image of these bytes, row by row, with 1 (grey), 3 (RGB) or 4 (RGBA) for each pixel.
    pub fn from_pixels(width: usize, height: usize, bytes: Vec<u8>) -> Result<Self> {
        require_size(width, height)?;
        let (per_pixel, spare) = (bytes.len() / (width * height), bytes.len() % (width * height));
        let (width, height) = (width as u32, height as u32);
        let image = match (per_pixel, spare) {
            (1, 0) => image::GrayImage::from_raw(width, height, bytes).map(|grey| DynamicImage::from(grey).into_rgb8()),
            (3, 0) => RgbImage::from_raw(width, height, bytes),
            (4, 0) => image::RgbaImage::from_raw(width, height, bytes).map(|image| flattened(image.into())),
            _ => None,
        };
        image.map(Self).ok_or_else(|| Error::data("an image has 1, 3 or 4 bytes for each pixel"))
    }

    /// The pixels in a row.
    pub fn width(&self) -> usize {
        self.0.width() as usize
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.0.height() as usize
    }

    /// Red, green and blue of each pixel, row by row.
    pub fn pixels(&self) -> &[[u8; 3]] {
        self.0.as_raw().as_chunks().0
    }

    /// The pixels, to change.
    pub fn pixels_mut(&mut self) -> &mut [[u8; 3]] {
        self.0.as_chunks_mut().0
    }

    /// Its brightness.
    pub fn grey(&self) -> Plane {
        self.plane(|[red, green, blue]| 0.299 * red + 0.587 * green + 0.114 * blue)
    }

    /// Its red, green and blue.
    pub fn colours(&self) -> [Plane; 3] {
        [0, 1, 2].map(|channel| self.plane(|pixel| pixel[channel]))
    }

    fn plane(&self, shade: impl Fn([f32; 3]) -> f32) -> Plane {
        let shades = self.pixels().iter().map(|pixel| shade(pixel.map(f32::from)) / 255.0);
        Plane::new(self.width(), self.height(), shades.collect())
    }

    /// The bytes of a PNG file of it.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        let mut bytes = Cursor::new(Vec::new());
        self.0
            .write_to(&mut bytes, ImageFormat::Png)
            .map_err(|cause| Error::data(format!("cannot make a PNG: {cause}")))?;
        Ok(bytes.into_inner())
    }
}

impl From<&Plane> for Image {
    fn from(plane: &Plane) -> Self {
        let shade = |x: u32, y: u32| image::Rgb([(plane.row(y as usize)[x as usize] * 255.0).round() as u8; 3]);
        Self(RgbImage::from_fn(plane.width() as u32, plane.height() as u32, shade))
    }
}

fn require_size(width: usize, height: usize) -> Result<()> {
    if width == 0 || height == 0 {
        return Err(Error::data("the image has no pixels"));
    }
    if width.max(height) > MAX_SIDE as usize || width as u64 * height as u64 > MAX_PIXELS {
        let limit = format!("{} megapixels and {MAX_SIDE} along a side", MAX_PIXELS / 1_000_000);
        return Err(Error::data(format!("the image has {width} × {height} pixels, and the limit is {limit}"))
            .with_help("shrink it, or cut it into parts"));
    }
    Ok(())
}

/// Whether a JPEG file ends in the middle of a scan. The decoder would paint the rest grey and say nothing.
fn is_cut_short(bytes: &[u8]) -> bool {
    let mut at = 2;
    while let Some(marker) = bytes.get(at..).and_then(|rest| rest.iter().position(|&byte| byte == 0xff)) {
        at += marker;
        at += match bytes[at + 1..] {
            [0xd9, ..] => return false,
            // A segment, such as a thumbnail with an end of its own, is stepped over whole.
            [0xc0..=0xcf | 0xda..=0xfe, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
            _ => 1,
        };
    }
    true
}

/// The image on a ground that shows it: black behind light ink, and else white.
fn flattened(image: DynamicImage) -> RgbImage {
    let image = image.into_rgba8();
    let lightness = |pixel: &image::Rgba<u8>| {
        i64::from(pixel[3]) * (pixel.0[..3].iter().map(|&c| i64::from(c)).sum::<i64>() - 3 * 170)
    };
    let ground = if image.pixels().map(lightness).sum::<i64>() > 0 { 0 } else { 255 };
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, opacity] = image.get_pixel(x, y).0.map(u32::from);
        image::Rgb([red, green, blue].map(|shade| ((shade * opacity + ground * (255 - opacity) + 127) / 255) as u8))
    })
}
