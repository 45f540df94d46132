//! Ends a program and all that it started, even when wavelens is killed.
//!
//! A killed process cannot clean up. So the program joins the process group of a second wavelens, the guard, which
//! waits for its standard input to close and then kills the group. The system closes that pipe however we end.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::OnceLock;

/// The only argument of a guard.
const ARGUMENT: &str = "--guard-process-group";

static GUARD: OnceLock<PathBuf> = OnceLock::new();

/// For the start of `main`. In a guard it does not return.
pub fn install() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT) {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        kill_group(std::process::id());
        std::process::exit(0);
    }
    if let Ok(own) = std::env::current_exe() {
        GUARD.get_or_init(|| own);
    }
}

/// Dropping it kills the program.
pub(super) struct Running {
    pub child: Child,
    guard: Option<Child>,
}

impl Running {
    #[cfg(unix)]
    pub fn start(command: &mut Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        let start_guard = |own| {
            let mut guard = Command::new(own);
            guard.arg(ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            guard.process_group(0).spawn().ok()
        };
        let mut guard = GUARD.get().and_then(start_guard);
        match command.process_group(guard.as_ref().map_or(0, |guard| guard.id().cast_signed())).spawn() {
            Ok(child) => Ok(Self { child, guard }),
            Err(error) => {
                // Waiting closes its input.
                guard.as_mut().map(Child::wait);
                Err(error)
            }
        }
    }

    #[cfg(not(unix))]
    pub fn start(command: &mut Command) -> io::Result<Self> {
        Ok(Self { child: command.spawn()?, guard: None })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // The id of a process that was waited for may be another's by now.
        let is_running = matches!(self.child.try_wait(), Ok(None));
        if let Some(leader) = self.guard.as_ref().or(is_running.then_some(&self.child)) {
            kill_group(leader.id());
        }
        self.child.kill().ok();
        self.child.wait().ok();
        self.guard.as_mut().map(Child::wait);
    }
}

#[cfg(unix)]
fn kill_group(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    Pid::from_raw(leader.cast_signed()).map(|leader| kill_process_group(leader, Signal::KILL));
}

#[cfg(not(unix))]
fn kill_group(_: u32) {}
