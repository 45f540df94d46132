//! Views that both a command and a request give.

mod advice;
mod assembly;
mod hover;
mod listing;
mod overview;
mod places;
mod schedule;
mod timeline;
