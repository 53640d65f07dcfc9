//! What the pinned SDK does, with no MindRail handler in it.

mod bare;
mod facts;
mod matrix;
mod puppet;
