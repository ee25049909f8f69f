//! Classical machine learning: fast, right, and with measured advice.
