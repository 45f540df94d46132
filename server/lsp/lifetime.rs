//! Ends the server when its editor is gone, whatever is still loading.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A standard stream whose end is the end of the process.
pub struct Stream<T>(pub T);

/// Lets the answers to the last requests out first, for a script that closes its end at once.
fn leave_soon() {
    std::thread::spawn(|| {
        std::thread::sleep(Duration::from_millis(500));
        std::process::exit(0)
    });
}

fn or_leave<T>(poll: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
    if let Poll::Ready(Err(_)) = poll {
        std::process::exit(0);
    }
    poll
}

impl<T: AsyncRead + Unpin> AsyncRead for Stream<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let poll = or_leave(Pin::new(&mut self.0).poll_read(context, buffer));
        if poll.is_ready() && buffer.filled().len() == before {
            leave_soon();
        }
        poll
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Stream<T> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        or_leave(Pin::new(&mut self.0).poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        or_leave(Pin::new(&mut self.0).poll_flush(context))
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
