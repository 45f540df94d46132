//! `wavelens/focus`, by which a client keeps its views on one kernel and run.

use tower_lsp_server::jsonrpc::Result;

use super::Backend;
use super::protocol::{Answer, FocusParams, Focused};
use crate::view::subject::{self, Subject};

impl Backend {
    pub(super) async fn focus(&self, params: FocusParams) -> Result<Answer<Focused>> {
        let focus = self.0.focus(params.at);
        self.answer(|to| {
            let profile = match &focus.kernel {
                Some(id) => subject::successor(to.view, id)?,
                None => to.view.focus(&focus)?,
            };
            let notice = params.shown.and_then(|before| subject::notice(to.view, &before, profile));
            Ok(Focused { subject: Subject::of(to.view, profile), notice })
        })
    }
}
