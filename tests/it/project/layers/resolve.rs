//! Turns paths as they were written into full names.
//!
//! A path is walked one segment at a time. In a module of the crate, a segment is a child module, an item defined
//! there, or an import, which is resolved in turn. Each re-export on the way counts as a reference too, so neither the
//! module that passes a name on nor the one that defines it can hide behind the other.

use std::collections::BTreeSet;

use super::parse::{Name, Tree};

/// Gives the full name of everything that a module mentions. Names from other crates start with that crate's name.
pub fn references(tree: &Tree, name: &Name) -> BTreeSet<Name> {
    let module = &tree[name];
    let mut resolver = Resolver { tree, reached: BTreeSet::new(), active: Vec::new() };
    for (_, path) in &module.imports {
        resolver.resolve(name, path);
    }
    for path in &module.globs {
        resolver.resolve(name, path);
    }
    for path in &module.paths {
        if path.len() > 1 {
            resolver.resolve(name, path);
            continue;
        }
        // In code, a lone name is never a module or a crate. It may be a variable that is spelled like one.
        let mut lone = Resolver { tree, reached: BTreeSet::new(), active: Vec::new() };
        if lone.look_up(name, &path[0]).is_some_and(|target| !tree.contains_key(&target)) {
            resolver.reached.extend(lone.reached);
        }
    }
    resolver.reached
}

struct Resolver<'a> {
    tree: &'a Tree,
    reached: BTreeSet<Name>,
    /// These look-ups are under way. Two globs can import each other, and `use name::name` mentions itself.
    active: Vec<Name>,
}

impl Resolver<'_> {
    fn resolve(&mut self, module: &Name, path: &[String]) -> Name {
        let mut current = module.clone();
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => current.truncate(1),
                "super" => current.truncate(current.len() - 1),
                "self" => {}
                _ => match self.look_up(&current, segment) {
                    Some(target) => current = target,
                    None if index == 0 => current = vec![segment.clone()],
                    None => current.push(segment.clone()),
                },
            }
        }
        self.reached.insert(current.clone());
        current
    }

    fn look_up(&mut self, module: &Name, item: &str) -> Option<Name> {
        let content = self.tree.get(module)?;
        let mut name = module.clone();
        name.push(item.to_owned());
        if self.tree.contains_key(&name) {
            return Some(name);
        }
        if content.defined.contains(item) {
            self.reached.insert(name.clone());
            return Some(name);
        }
        if self.active.contains(&name) {
            return None;
        }
        self.active.push(name.clone());
        let target = match content.imports.iter().find(|(bound, _)| bound == item) {
            Some((_, path)) => Some(self.resolve(module, path)),
            None => content.globs.iter().find_map(|glob| self.look_up_in_glob(module, glob, item)),
        };
        self.active.pop();
        if target.is_some() {
            self.reached.insert(name);
        }
        target
    }

    fn look_up_in_glob(&mut self, module: &Name, glob: &Name, item: &str) -> Option<Name> {
        // A glob that does not supply the name is no reference.
        let mut trial = Resolver { tree: self.tree, reached: BTreeSet::new(), active: self.active.clone() };
        let source = trial.resolve(module, glob);
        trial.reached.remove(&source);
        let target = trial.look_up(&source, item)?;
        self.reached.extend(trial.reached);
        Some(target)
    }
}
