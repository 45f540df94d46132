//! Whatever `occupancy.json` the fast scan accepts, it reads as serde_json does.

use std::path::Path;

use wavelens::capture::decoded::occupancy_json::{Document, scan};

pub fn check(input: &[u8]) {
    // Files are decoded before they are scanned.
    let text = String::from_utf8_lossy(input);
    let Some(mut scanned) = scan(Path::new("occupancy.json"), text.as_bytes()) else { return };
    match serde_json::from_str::<Document>(&text) {
        Ok(Document(mut parsed)) => {
            // Only the order within a shader engine is promised.
            scanned.launches.sort_by_key(|launch| launch.slot.se);
            parsed.launches.sort_by_key(|launch| launch.slot.se);
            assert_eq!(format!("{scanned:?}"), format!("{parsed:?}"));
        }
        // The scan also takes a whole number that is written with a fraction or an exponent.
        Err(error) => assert!(error.to_string().contains("floating point"), "{error}"),
    }
}
