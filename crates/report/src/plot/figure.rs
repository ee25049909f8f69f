//! Finished drawings: arranged, titled and saved.

use std::path::Path;

use schuss_core::{Error, Result, StagedFile};

use super::scene::{Anchor, FONT_SIZE, Mark, Scene, fitted, text_width};
use super::{Colour, Plot, layout, png, svg};

const MARGIN: f64 = 16.0;
const GAP: f64 = 28.0;
const TITLE_SIZE: f64 = 15.0;
const TITLE_HEIGHT: f64 = 28.0;

/// A finished drawing: a [`Plot`], a surface, some images or a tree, or several of them together.
#[derive(Clone, Debug)]
pub struct Figure(pub(super) Scene);

impl From<Plot> for Figure {
    fn from(plot: Plot) -> Self {
        Self(layout::scene(&plot))
    }
}

impl Figure {
    /// Plots or figures side by side.
    pub fn row<F: Into<Self>>(parts: impl IntoIterator<Item = F>) -> Self {
        Self::grid(usize::MAX, parts)
    }

    /// Plots or figures in rows of `columns`.
    pub fn grid<F: Into<Self>>(columns: usize, parts: impl IntoIterator<Item = F>) -> Self {
        let parts: Vec<Scene> = parts.into_iter().map(|part| part.into().0).collect();
        let descriptions: Vec<_> = parts.iter().map(|part| part.description.as_str()).collect();
        let mut whole = Scene { size: [0.0; 2], description: descriptions.join("; "), marks: Vec::new() };
        let mut corner = [0.0; 2];
        for (index, Scene { size, marks, .. }) in parts.into_iter().enumerate() {
            if index > 0 && index % columns.max(1) == 0 {
                corner = [0.0, whole.size[1] + GAP];
            }
            whole.marks.push(Mark::Moved { by: corner, marks });
            whole.size = [0, 1].map(|side| whole.size[side].max(corner[side] + size[side]));
            corner[0] += size[0] + GAP;
        }
        Self(whole)
    }

    /// Writes a title above it.
    #[must_use]
    pub fn titled(self, title: impl AsRef<str>) -> Self {
        Self(titled(self.0, title.as_ref()))
    }

    /// The figure as an SVG image, with no ids, scripts or style sheet.
    pub fn to_svg(&self) -> String {
        svg::write(&self.with_margin())
    }

    /// The figure as a PNG image, at two pixels to each of the SVG's.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        png::paint(&self.with_margin())
    }

    /// Writes a file whose name ends in `.svg` or `.png`. An older one stays until the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let bytes = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => self.to_svg().into_bytes(),
            Some("png") => self.to_png()?,
            _ => {
                return Err(Error::usage(format!("cannot tell which kind of image {} is to be", path.display()))
                    .with_help("end its name in .svg or .png"));
            }
        };
        StagedFile::holding(path, &bytes)?.commit()
    }

    fn with_margin(&self) -> Scene {
        let Scene { size, description, marks } = self.0.clone();
        let marks = vec![Mark::Moved { by: [MARGIN; 2], marks }];
        Scene { size: size.map(|side| side + 2.0 * MARGIN), description, marks }
    }
}

pub(super) fn titled(scene: Scene, title: &str) -> Scene {
    const LONGEST: f64 = 560.0;
    if title.is_empty() {
        return scene;
    }
    // A small drawing widens for its title.
    let (Scene { size: [width, height], marks, .. }, larger) = (scene, TITLE_SIZE / FONT_SIZE);
    let text = fitted(title, width.max(LONGEST) / larger);
    let width = width.max((text_width(&text) * larger).ceil());
    let heading =
        Mark::Text { at: [0.0, 14.0], text, ink: Colour::Black.ink(), size: TITLE_SIZE, anchor: Anchor::Start };
    let marks = vec![heading, Mark::Moved { by: [0.0, TITLE_HEIGHT], marks }];
    Scene { size: [width, height + TITLE_HEIGHT], description: title.to_owned(), marks }
}
