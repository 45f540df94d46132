//! Reads what each module defines, imports and mentions, leaving out code that only tests compile.

use std::collections::{BTreeMap, BTreeSet};

use syn::buffer::{Cursor, TokenBuffer};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, Item, Meta, Token, UseTree};

/// The segments of a path. A module's full name starts with `crate`.
pub type Name = Vec<String>;

pub type Tree = BTreeMap<Name, Module>;

/// Paths are kept as they were written. A `use` inside a function counts for the whole module.
#[derive(Default)]
pub struct Module {
    pub file: String,
    pub defined: BTreeSet<String>,
    /// Each import comes with the name that it binds.
    pub imports: Vec<(String, Name)>,
    pub globs: Vec<Name>,
    pub paths: BTreeSet<Name>,
    /// These methods are called without arguments.
    pub methods: BTreeSet<String>,
}

pub fn tree(files: &BTreeMap<String, String>) -> Tree {
    let mut reader = Reader::default();
    for (file, text) in files {
        let syntax = syn::parse_file(text).unwrap_or_else(|error| panic!("{file}: {error}"));
        reader.current = module_name(file);
        if is_test_only(&syntax.attrs) {
            reader.test_modules.push(reader.current.clone());
        }
        reader.module().file.clone_from(file);
        reader.visit_file(&syntax);
    }
    reader.tree.retain(|name, _| !reader.test_modules.iter().any(|test| name.starts_with(test)));
    reader.tree
}

fn module_name(file: &str) -> Name {
    let mut name = vec!["crate".to_owned()];
    if file != "lib.rs" && file != "main.rs" {
        let stem = file.trim_end_matches(".rs");
        name.extend(stem.split('/').map(str::to_owned));
    }
    name
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.any(|attribute| attribute.parse_args().is_ok_and(|condition| needs_test(&condition)))
}

fn needs_test(condition: &Meta) -> bool {
    match condition {
        Meta::Path(path) => path.is_ident("test"),
        Meta::List(list) if list.path.is_ident("all") => {
            let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).unwrap();
            parts.iter().any(needs_test)
        }
        _ => false,
    }
}

/// Gives an item's attributes, and the name that it defines unless it is a module.
fn heading(item: &Item) -> (&[Attribute], Option<&Ident>) {
    match item {
        Item::Const(item) => (&item.attrs, Some(&item.ident)),
        Item::Enum(item) => (&item.attrs, Some(&item.ident)),
        Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
        Item::Static(item) => (&item.attrs, Some(&item.ident)),
        Item::Struct(item) => (&item.attrs, Some(&item.ident)),
        Item::Trait(item) => (&item.attrs, Some(&item.ident)),
        Item::Type(item) => (&item.attrs, Some(&item.ident)),
        Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
        Item::Impl(item) => (&item.attrs, None),
        Item::Mod(item) => (&item.attrs, None),
        Item::Use(item) => (&item.attrs, None),
        _ => (&[], None),
    }
}

#[derive(Default)]
struct Reader {
    tree: Tree,
    current: Name,
    test_modules: Vec<Name>,
}

impl Reader {
    fn module(&mut self) -> &mut Module {
        self.tree.entry(self.current.clone()).or_default()
    }

    fn read_use(&mut self, tree: &UseTree, mut prefix: Name) {
        match tree {
            UseTree::Path(path) => {
                prefix.push(path.ident.to_string());
                self.read_use(&path.tree, prefix);
            }
            UseTree::Group(group) => {
                for item in &group.items {
                    self.read_use(item, prefix.clone());
                }
            }
            UseTree::Glob(_) => self.module().globs.push(prefix),
            UseTree::Name(leaf) => self.import(prefix, &leaf.ident, None),
            UseTree::Rename(leaf) => self.import(prefix, &leaf.ident, Some(&leaf.rename)),
        }
    }

    fn import(&mut self, mut path: Name, last: &Ident, rename: Option<&Ident>) {
        if last != "self" {
            path.push(last.to_string());
        }
        let bound = rename.map_or_else(|| path.last().unwrap().clone(), Ident::to_string);
        self.module().imports.push((bound, path));
    }

    /// A macro's arguments have no syntax tree, so paths and method calls are picked out of their tokens.
    fn read_tokens(&mut self, mut cursor: Cursor<'_>) {
        while let Some((_, next)) = cursor.token_tree() {
            if let Some((inside, ..)) = cursor.any_group() {
                self.read_tokens(inside);
                cursor = next;
            } else if let Some(rest) = skip(cursor, "..") {
                cursor = rest;
            } else if let Some((member, rest)) = skip(cursor, ".").and_then(Cursor::ident) {
                if rest.any_group().is_some_and(|(arguments, ..)| arguments.eof()) {
                    self.module().methods.insert(member.to_string());
                }
                cursor = rest;
            } else if let Some((first, rest)) = cursor.ident() {
                let mut path = vec![first.to_string()];
                cursor = rest;
                while let Some((segment, rest)) = skip(cursor, "::").and_then(Cursor::ident) {
                    path.push(segment.to_string());
                    cursor = rest;
                }
                self.module().paths.insert(path);
            } else {
                cursor = next;
            }
        }
    }
}

/// Steps over this punctuation, if it comes next.
fn skip<'a>(mut cursor: Cursor<'a>, punctuation: &str) -> Option<Cursor<'a>> {
    for expected in punctuation.chars() {
        let (found, rest) = cursor.punct()?;
        if found.as_char() != expected {
            return None;
        }
        cursor = rest;
    }
    Some(cursor)
}

impl Visit<'_> for Reader {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, defined) = heading(item);
        if is_test_only(attributes) {
            if let Item::Mod(module) = item {
                let mut name = self.current.clone();
                name.push(module.ident.to_string());
                self.test_modules.push(name);
            }
            return;
        }
        if let Some(name) = defined {
            self.module().defined.insert(name.to_string());
        }
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let Some((_, items)) = &module.content else { return };
        let file = self.module().file.clone();
        self.current.push(module.ident.to_string());
        self.module().file = file;
        for item in items {
            self.visit_item(item);
        }
        self.current.pop();
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        if !is_test_only(&function.attrs) {
            visit::visit_impl_item_fn(self, function);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.read_use(&item.tree, Name::new());
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.module().paths.insert(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        if call.args.is_empty() {
            self.module().methods.insert(call.method.to_string());
        }
        visit::visit_expr_method_call(self, call);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.read_tokens(TokenBuffer::new2(call.tokens.clone()).begin());
    }
}
