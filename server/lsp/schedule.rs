//! The handler of `wavelens/schedule`.

use tower_lsp_server::jsonrpc::Result;

use super::Backend;
use super::extensions::Large;
use super::protocol::Where;
use crate::source::LiveLine;
use crate::view::panels::schedule::{Aim, Schedule, schedule};

impl Backend {
    pub(super) async fn schedule(&self, params: Where) -> Result<Large<Schedule>> {
        let header = params.vaddr;
        let focus = self.0.focus(params);
        self.answer_in_background(move |to, _| {
            let line = focus.path.clone().zip(focus.line).map(|(path, line)| LiveLine { path, line });
            schedule(to.view, to.view.timed(&focus)?, &Aim { header, line })
        })
        .await
    }
}
