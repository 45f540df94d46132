//! Holds the clients' types to the server's. `UPDATE_EXPECT=1 cargo test` rewrites the TypeScript.

use std::collections::{BTreeMap, BTreeSet};

use expect_test::expect_file;
use ts_rs::{Config, TS, TypeVisitor};

use super::*;

/// The declarations of some types and of all that they contain, by name.
#[derive(Default)]
struct Declarations(BTreeMap<String, String>);

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        let config = Config::new().with_large_int("number");
        if T::output_path().is_none() || self.0.contains_key(&T::ident(&config)) {
            return;
        }
        let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&config));
        self.0.insert(T::ident(&config), declaration);
        T::visit_dependencies(self);
    }
}

fn declarations() -> BTreeMap<String, String> {
    macro_rules! declare {
        ($($name:ty),*) => {{
            let mut all = Declarations::default();
            $(all.visit::<$name>();)*
            all.0
        }};
    }
    declare!(
        Where,
        FocusParams,
        Focused,
        ListingParams,
        HoverParams,
        SelectionParams,
        LimitParams,
        PinParams,
        ExportChoicesParams,
        ExportChoices,
        ExportParams,
        timeline::TimelineParams,
        timeline::Timeline,
        crate::view::panels::schedule::Schedule,
        Missing,
        Status,
        Lines,
        Hover,
        Items,
        Scopes,
        Flame,
        Summary,
        crate::view::panels::overview::Overview<()>,
        crate::view::panels::listing::Listing<()>,
        Accesses,
        crate::view::inline::range_cost::Selection,
        Captures,
        Exported
    )
}

#[test]
fn the_typescript_types_are_the_servers() {
    let mut file =
        "// Generated from the types of the server by `UPDATE_EXPECT=1 cargo test`. Do not edit.\n".to_owned();
    for declaration in declarations().values() {
        file.push('\n');
        for line in declaration.lines() {
            file += line.trim_end();
            file.push('\n');
        }
    }
    expect_file!["../../../editors/vscode/src/protocol.generated.ts"].assert_eq(&file);
}

#[test]
fn the_lua_types_name_only_what_the_server_sends() {
    let declarations = declarations();
    let mut fields = BTreeSet::new();
    let mut checked = 0;
    for line in include_str!("../../../editors/nvim/lua/wavelens/protocol.lua").lines() {
        if let Some(class) = line.strip_prefix("---@class wavelens.") {
            let declaration = declarations.get(class).unwrap_or_else(|| panic!("the server has no {class}"));
            fields = declaration.split_whitespace().filter_map(|word| word.strip_suffix(':')).collect();
        } else if let Some(field) = line.strip_prefix("---@field ") {
            let name = field.split([' ', '?']).next().unwrap();
            assert!(fields.contains(name) || fields.contains(&*format!("{name}?")), "the server sends no {name}");
            checked += 1;
        }
    }
    assert!(checked > 30, "{checked}");
}
