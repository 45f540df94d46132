//! Ends the server when its editor is gone. The framework ignores a failed write and the editor's process id.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::AsyncWrite;

/// Standard output, whose closing ends the process.
pub struct Output<T>(pub T);

fn exit_on_error<T>(poll: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
    if let Poll::Ready(Err(_)) = poll {
        std::process::exit(0);
    }
    poll
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Output<T> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        exit_on_error(Pin::new(&mut self.0).poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        exit_on_error(Pin::new(&mut self.0).poll_flush(context))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

/// A killed editor's other children can keep our standard input open.
pub async fn follow(editor: u32) {
    // An editor outside our container is never seen, and is not followed.
    if !is_alive(editor) {
        return;
    }
    while is_alive(editor) {
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    std::process::exit(0);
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
