//! File URIs, which every editor spells in its own way. The framework's `Uri` refuses several of those.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, percent_encode, utf8_percent_encode};

/// What editors leave raw although no URI may hold it.
const FORBIDDEN: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
/// Brackets too, so that the URI can stand in a Markdown link.
const IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b':');

/// The same URI in a spelling that a strict parser takes.
pub fn normalize(uri: &str) -> String {
    let is_escape = |rest: &str| rest.as_bytes().get(..2).is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit));
    let mut pieces = uri.split('%');
    let mut normalized = utf8_percent_encode(pieces.next().unwrap_or(""), FORBIDDEN).to_string();
    for piece in pieces {
        normalized += if is_escape(piece) { "%" } else { "%25" };
        normalized.extend(utf8_percent_encode(piece, FORBIDDEN));
    }
    normalized
}

/// `None` for anything but a file.
pub fn to_path(uri: &str) -> Option<PathBuf> {
    let rest = uri.get(..5).filter(|scheme| scheme.eq_ignore_ascii_case("file:")).map(|_| &uri[5..])?;
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/')?),
        None => ("", rest),
    };
    Some(native(if host == "localhost" { "" } else { host }, percent_decode_str(path).collect()))
}

#[cfg(unix)]
fn native(_host: &str, path: Vec<u8>) -> PathBuf {
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(path).into()
}

#[cfg(not(unix))]
fn native(host: &str, path: Vec<u8>) -> PathBuf {
    let path = String::from_utf8_lossy(&path).replace('/', "\\");
    if host.is_empty() { path.trim_start_matches('\\').into() } else { format!("\\\\{host}{path}").into() }
}

pub fn from_path(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    let bytes: Vec<u8> = bytes.map(|&byte| if cfg!(windows) && byte == b'\\' { b'/' } else { byte }).collect();
    let start = match &bytes[..] {
        [b'/', b'/', ..] => "file:",
        [b'/', ..] => "file://",
        _ => "file:///",
    };
    format!("{start}{}", percent_encode(&bytes, IN_PATH))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_one_path() {
        let path = Path::new("/a b/[é]/c++/100%.hip");
        let spellings = [
            "file:///a b/[é]/c++/100%.hip",
            "file:///a%20b/%5B%C3%A9%5D/c%2B%2B/100%25.hip",
            "file://localhost/a%20b/[%c3%a9]/c++/100%25.hip",
            "file:/a%20b/%5bé%5d/c++/100%25.hip",
            &from_path(path),
        ];
        for uri in spellings {
            assert!(normalize(uri).parse::<tower_lsp_server::ls_types::Uri>().is_ok(), "{uri}");
            assert_eq!(to_path(&normalize(uri)).as_deref(), Some(path), "{uri}");
        }
        assert_eq!(to_path("untitled:Untitled-1"), None);
    }
}
