//! Classifying small images, from one subfolder for each class.
//!
//! ```no_run
//! use schuss::images::FitImages;
//!
//! let run = schuss::Run::new();
//! let fitted = FitImages::default().fit("parts".as_ref(), None, &run)?;
//! let predictions = fitted.model.predict(&["new/0001.png".into()], &run)?;
//! println!("{}", fitted.model.classes()[predictions.class(0)]);
//! # Ok::<(), schuss::Error>(())
//! ```

mod album;
mod files;
mod fit;
mod model;

pub use files::{image_files, is_image_folder};
pub use fit::{FitImages, FittedImages};
pub use model::ImageModel;
