//! Images, and convolutional networks that learn from them.

mod classifier;
mod convolution;
#[cfg(feature = "files")]
mod image;
mod maps;
mod network;
mod plane;
mod pooling;
mod trainer;

pub use classifier::{ConvClassifier, ConvModel};
pub use convolution::Convolution;
#[cfg(feature = "files")]
pub use image::{Image, MAX_PIXELS, MAX_SIDE};
pub use maps::{Maps, softmax};
pub use network::{Backprop, ConvNet, Layer, Trace};
pub use plane::Plane;
pub use trainer::{Loss, Pupil, Regimen};
