//! Folds a capture's streams into immutable results, by recorded line. Nothing here touches the
//! disk or the clock, and nothing here is worded for users.

pub mod accesses;
pub mod cause;
pub mod costs;
pub mod derived;
pub mod diff;
pub mod findings;
pub mod paths;
pub mod replay;
pub mod residence;
pub mod scopes;
pub mod spots;
pub mod timing;
pub mod waits;
