//! A report's `scopes` and `points`.

use std::sync::Arc;

use serde::Serialize;

use super::Location;
use crate::analysis::markers::scopes::KernelScopes;
use crate::gpu::Cycles;

#[derive(Serialize)]
pub struct Scope {
    kernel: String,
    stack: Vec<Arc<str>>,
    entries: u64,
    total: Cycles,
    #[serde(rename = "self")]
    own: Cycles,
    unclosed: u64,
    min: Option<Cycles>,
    median: Option<Cycles>,
    max: Option<Cycles>,
    #[serde(flatten)]
    at: Location,
}

#[derive(Serialize)]
pub struct Point {
    kernel: String,
    name: Arc<str>,
    count: u64,
    values: Option<Vec<Value>>,
    #[serde(flatten)]
    at: Location,
}

#[derive(Serialize)]
struct Value {
    value: u32,
    count: u64,
}

impl Scope {
    pub fn all(kernel: &KernelScopes) -> Vec<Self> {
        let mut all = Vec::new();
        for stack in kernel.stacks() {
            let Some(scope) = stack.last() else { continue };
            all.push(Self {
                kernel: kernel.name.clone(),
                stack: stack.iter().map(|scope| scope.label.name.clone()).collect(),
                entries: scope.entries,
                total: scope.total,
                own: scope.own,
                unclosed: scope.unclosed,
                min: scope.spread.map(|spread| spread.min),
                median: scope.spread.map(|spread| spread.median),
                max: scope.spread.map(|spread| spread.max),
                at: Location::of(scope.label.place()),
            });
        }
        all
    }
}

impl Point {
    pub fn all(kernel: &KernelScopes) -> impl Iterator<Item = Self> {
        kernel.points.iter().map(|point| Self {
            kernel: kernel.name.clone(),
            name: point.label.name.clone(),
            count: point.count,
            values: point
                .values
                .as_ref()
                .map(|values| values.seen().iter().map(|&(value, count)| Value { value, count }).collect()),
            at: Location::of(point.label.place()),
        })
    }
}
