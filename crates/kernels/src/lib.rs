//! The arithmetic under schuss: dense and sparse blocks, SIMD, factorisations and random numbers.
//!
//! Every function works on one thread. SIMD code is written once and compiled for AVX-512, AVX2,
//! NEON and a portable path; [`simd`] picks one when the program starts.

#![allow(unsafe_code)]

pub mod aligned;
pub mod allocator;
pub mod columns;
pub mod dense;
pub mod distances;
pub mod extended;
pub mod factor;
pub mod gram;
pub mod likeness;
pub mod nearest;
pub mod network;
pub mod pairs;
pub mod preferences;
pub mod product;
pub mod random;
mod real;
pub mod scan;
pub mod screen;
pub mod simd;
pub mod softmax;
pub mod sparse;
pub mod transcendental;
pub mod trees;
pub mod unmixing;

pub use real::Real;
