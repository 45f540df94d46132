//! Ends the server when its editor is gone. The framework ignores the editor's process id.

use std::thread;
use std::time::Duration;

/// A killed editor's other children can keep our standard input open.
pub fn follow(editor: u32) {
    // An editor outside our container is never seen, and is not followed.
    if !is_alive(editor) {
        return;
    }
    thread::spawn(move || {
        while is_alive(editor) {
            thread::sleep(Duration::from_secs(2));
        }
        std::process::exit(0);
    });
}

#[cfg(unix)]
fn is_alive(process: u32) -> bool {
    let pid = i32::try_from(process).ok().and_then(rustix::process::Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

#[cfg(not(unix))]
fn is_alive(_: u32) -> bool {
    false
}
