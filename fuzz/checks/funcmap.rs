//! The `.sqtt_funcmap` section, and the names in it.

use wavelens::capture::object::funcmap;
use wavelens::trace::demangle;

pub fn check(input: &[u8]) {
    let parsed = funcmap::parse(input);
    let clashes = parsed.clashes();
    for marker in parsed.markers() {
        assert_ne!(marker.id, 0, "id 0 is a plain exit");
        assert!(clashes.contains(&marker.id) || parsed.marker("", marker.id) == Some(marker));
        demangle(&marker.name);
    }
    for packing in parsed.modules.iter().filter_map(|module| module.packing) {
        assert!(packing.bits() <= 29);
        assert!(packing.bits() + packing.shift() <= 32);
    }
    // Linking puts one module's text after another's, and changes neither.
    let linked = funcmap::parse(&[input, input].join(&0));
    assert_eq!(linked.modules, [&parsed.modules[..], &parsed.modules[..]].concat());
    assert_eq!(linked.clashes(), clashes);
}
