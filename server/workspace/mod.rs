//! The one owner of state: watching, loading and choosing captures, and the open documents.

pub mod marked;
