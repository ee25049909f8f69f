//! What a report shows of a folder of images.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};
use schuss_core::summary::{Finding, ImageDetails, WrongImage, count};

use super::parts::{absent, wide_figure};
use crate::text::shortened;
use crate::wording::{self, counted, name, percent};

const MOST_FILES: usize = 200;

pub fn worst(images: &ImageDetails) -> Markup {
    let title = "The worst errors";
    if images.worst.is_empty() {
        return absent(title, "No validation or test image was put in the wrong class.");
    }
    let card = |wrong: &WrongImage| {
        html! {
            li {
                img src={ "data:image/png;base64," (BASE64_STANDARD.encode(&wrong.png)) } alt=(shortened(&wrong.file, 120));
                span { "is " strong { (name(&wrong.actual)) } " (" (percent(wrong.probability_of_actual)) "), taken for " strong { (name(&wrong.predicted)) } }
                small { (shortened(&wrong.file, 120)) }
            }
        }
    };
    let caption = "Validation and test images as the model sees them, worst first, with the chance that it gave their \
                   own class. Look for images in the wrong folder, and for what the others share.";
    wide_figure(title, html! { ul.gallery { @for wrong in &images.worst { (card(wrong)) } } }, caption)
}

/// The files that a finding is about.
pub fn files(images: &ImageDetails, finding: &Finding) -> Markup {
    html! {
        @for named in images.named.iter().filter(|named| named.kind == finding.kind) {
            details.aside {
                summary { (counted(named.files.len(), "image")) }
                (wording::listed(named.files.iter().map(|file| shortened(file, 80)), MOST_FILES)) "."
                @if named.files.len() > MOST_FILES { " The JSON summary lists all " (count(named.files.len())) "." }
            }
        }
    }
}
