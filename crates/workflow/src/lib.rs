//! Pipelines, splits, metrics and blending for schuss.
