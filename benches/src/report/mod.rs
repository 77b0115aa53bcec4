//! Presents measurements: as tables, as JSON and as a chart.

mod chart;
mod json;
mod table;

pub use chart::chart;
pub use json::json;
pub use table::{list, tables};
