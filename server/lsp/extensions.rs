//! The handlers of the `wavelens/*` methods, which feed the richer views.

use serde::Serialize;
use serde_json::Value;
use tower_lsp_server::LspServiceBuilder;
use tower_lsp_server::jsonrpc::{Error, Result};

use super::convert::{self, Converter};
use super::protocol::{self, Answer, HoverParams, LimitParams, PinParams, SelectionParams, Where};
use super::transport::Encoded;
use super::{Backend, background};
use crate::gpu::Address;
use crate::select::PinKind;
use crate::source::LiveLine;
use crate::trace::Job;
use crate::view::inline::{hints, hover, lenses, quick_fix, range_cost};
use crate::view::panels::hot::{self, Item};
use crate::view::panels::{captures, flame, listing, overview};
use crate::view::reports::summary;
use crate::view::subject::Subject;
use crate::view::words::labels;
use crate::view::{Focus, Missing, View, accesses};
use crate::workspace::service::Message;

pub fn register(builder: LspServiceBuilder<Backend>) -> LspServiceBuilder<Backend> {
    builder
        .custom_method("wavelens/status", Backend::status)
        .custom_method("wavelens/focus", Backend::focus)
        .custom_method("wavelens/lines", Backend::lines)
        .custom_method("wavelens/hover", Backend::hover_blocks)
        .custom_method("wavelens/hotLines", Backend::hot_lines)
        .custom_method("wavelens/hotScopes", Backend::hot_scopes)
        .custom_method("wavelens/scopes", Backend::scopes)
        .custom_method("wavelens/flame", Backend::flame)
        .custom_method("wavelens/overview", Backend::overview)
        .custom_method("wavelens/summary", Backend::summary)
        .custom_method("wavelens/instructions", Backend::instructions)
        .custom_method("wavelens/timeline", Backend::timeline)
        .custom_method("wavelens/schedule", Backend::schedule)
        .custom_method("wavelens/lanes", Backend::lanes)
        .custom_method("wavelens/selection", Backend::selection)
        .custom_method("wavelens/captures", Backend::captures)
        .custom_method("wavelens/pin", Backend::pin)
        .custom_method("wavelens/pinBaseline", Backend::pin_baseline)
        .custom_method("wavelens/exportChoices", Backend::export_choices)
        .custom_method("wavelens/export", Backend::export)
}

pub(super) type Lookup<T> = std::result::Result<T, Missing>;
/// An answer that grows with the capture.
pub(super) type Large<T> = Encoded<Answer<T>>;

fn live_line(focus: &Focus) -> Option<LiveLine> {
    Some(LiveLine { path: focus.path.clone()?, line: focus.line? })
}

fn no_file() -> Missing {
    Missing::new("This needs a line of a file on disk.")
}

impl Backend {
    pub(super) fn answer<T>(&self, find: impl FnOnce(Converter<'_>) -> Lookup<T>) -> Result<Answer<T>> {
        Ok(self.0.with(find).into())
    }

    /// For a view whose work grows with the capture.
    pub(super) async fn answer_in_background<T: Serialize + 'static>(
        &self,
        find: impl FnOnce(Converter<'_>, &Job) -> Lookup<T> + Send + 'static,
    ) -> Result<Large<T>> {
        background::view(&self.0, |to, job| Encoded::new(&Answer::from(find(to, job)))).await
    }

    async fn status(&self, _: Value) -> Result<protocol::Status> {
        Ok(self.0.status())
    }

    async fn lines(&self, params: Where) -> Result<protocol::Lines> {
        let path = self.0.focus(params).path.unwrap_or_default();
        Ok(self.0.with(|to| protocol::Lines {
            version: to.view.documents.get(&path).map(|document| document.version),
            lines: hints::hints(to.view, &path),
            lenses: lenses::lenses(to.view, &path),
        }))
    }

    async fn hover_blocks(&self, params: HoverParams) -> Result<Answer<protocol::Hover>> {
        let focus = self.0.focus(params.at);
        self.answer(|to| {
            let at = live_line(&focus).ok_or_else(no_file)?;
            let page = hover::hover(to.view, &at, params.on_hint.unwrap_or(false))
                .ok_or_else(|| Missing::new("Nothing was traced on this line."))?;
            Ok(protocol::Hover {
                blocks: to.blocks(&page),
                has_lanes: accesses::grids_on_line(to.view, &at).is_ok(),
                has_quick_fix: !quick_fix::on_lines(to.view, &at.path, &(at.line..=at.line)).is_empty(),
                has_timeline: to.view.focus(&focus).is_ok_and(|profile| profile.costs.summary.has_waves),
            })
        })
    }

    async fn items(
        &self,
        params: LimitParams,
        list: fn(View<'_>) -> Lookup<Vec<Item>>,
    ) -> Result<Large<protocol::Items>> {
        const DEFAULT_LIMIT: usize = 200;
        self.answer_in_background(move |to, _| {
            let mut items = list(to.view)?;
            items.truncate(params.limit.unwrap_or(DEFAULT_LIMIT));
            let kernels = hot::by_kernel(to.view, &mut items);
            Ok(protocol::Items { items: items.into_iter().map(|item| to.item(item)).collect(), kernels })
        })
        .await
    }

    async fn hot_lines(&self, params: LimitParams) -> Result<Large<protocol::Items>> {
        self.items(params, hot::hot_lines).await
    }

    async fn hot_scopes(&self, params: LimitParams) -> Result<Large<protocol::Items>> {
        self.items(params, hot::hot_scopes).await
    }

    async fn scopes(&self, _: Value) -> Result<Large<protocol::Scopes>> {
        self.answer_in_background(|to, _| {
            to.view.focus(&Focus::default())?;
            let captured = to.view.kernels().filter(|profile| !profile.is_build());
            let trees = captured.map(|profile| flame::scope_tree(to.view, &|at| to.location(at.as_ref()), profile));
            Ok(protocol::Scopes { kernels: trees.collect() })
        })
        .await
    }

    async fn flame(&self, params: Where) -> Result<Large<protocol::Flame>> {
        let focus = self.0.focus(params);
        self.answer_in_background(move |to, job| {
            let profile = to.view.timed(&focus)?;
            let (title, root) = flame::flame(to.view, &|at| to.location(at.as_ref()), profile, job);
            Ok(protocol::Flame { title, subject: Subject::of(to.view, profile), root })
        })
        .await
    }

    async fn overview(&self, params: Where) -> Result<Large<overview::Overview<Option<protocol::Location>>>> {
        let focus = self.0.focus(params);
        self.answer_in_background(move |to, _| {
            Ok(overview::overview(to.view, to.view.focus(&focus)?, |at| to.location(Some(at))))
        })
        .await
    }

    async fn summary(&self, params: Where) -> Result<Large<protocol::Summary>> {
        let focus = self.0.focus(params);
        self.answer_in_background(move |to, _| {
            let profile = to.view.focus(&focus)?;
            Ok(protocol::Summary { title: summary::title(profile), text: summary::text(to.view, profile) })
        })
        .await
    }

    async fn instructions(&self, params: protocol::ListingParams) -> Result<Large<protocol::Listing>> {
        let protocol::ListingParams { at: params, follow } = params;
        let mut aim = listing::Aim {
            earlier: follow.map(|bookmark| (bookmark.instructions, bookmark.position)),
            index: params.index,
            vaddr: params.vaddr.map(Address),
            source: params.source.clone(),
            line: None,
        };
        let focus = self.0.focus(params);
        self.answer_in_background(move |to, _| {
            let profile = to.view.focus(&focus)?;
            aim.line = live_line(&focus);
            Ok(listing::listing(to.view, profile, &aim, |at| to.location(at)))
        })
        .await
    }

    async fn lanes(&self, params: Where) -> Result<Answer<protocol::Accesses>> {
        let vaddr = params.vaddr.map(Address);
        let focus = self.0.focus(params);
        self.answer(|to| {
            let (place, profile, grids) = match vaddr {
                None => {
                    let at = live_line(&focus).ok_or_else(no_file)?;
                    let kernels = to.view.kernels_at(&at);
                    let only = kernels.first().copied().filter(|_| kernels.len() == 1);
                    (labels::line(&at), only, accesses::grids_on_line(to.view, &at)?)
                }
                Some(vaddr) => {
                    let profile = to.view.focus(&focus)?;
                    let row = listing::row_at(profile, vaddr)
                        .ok_or_else(|| Missing::new(format!("The kernel has no instruction at {:#x}.", vaddr.0)))?;
                    let grid = accesses::grid_of_instruction(to.view, profile, row)?;
                    (format!("{:#x}", vaddr.0), Some(profile), vec![grid])
                }
            };
            let subject = profile.map(|profile| Subject::of(to.view, profile));
            let place = subject.iter().fold(place, |place, subject| format!("{place} in {}", subject.title));
            Ok(protocol::Accesses { place, subject, accesses: grids })
        })
    }

    async fn selection(&self, params: SelectionParams) -> Result<Answer<range_cost::Selection>> {
        let path = self.0.focus(params.at).path;
        let protocol::Range { start, end } = params.range;
        // A selection of whole lines ends at the start of the next.
        let last = if end.character == 0 && end.line > start.line { end.line - 1 } else { end.line };
        self.answer(|to| {
            let lines = convert::line(start.line)..=convert::line(last);
            range_cost::selection(to.view, &path.ok_or_else(no_file)?, lines)
        })
    }

    async fn captures(&self, _: Value) -> Result<Answer<protocol::Captures>> {
        self.answer(|to| Ok(protocol::Captures { captures: captures::list(to.view)? }))
    }

    fn change_pin(&self, kind: PinKind, params: PinParams) -> Result<()> {
        let Some(name) = params.capture else {
            self.0.send(Message::Unpin(kind, None));
            return Ok(());
        };
        let id = self.0.with(|to| to.view.snapshot.capture_id(&name)).ok_or_else(|| {
            Error::invalid_params(format!("There is no capture {name:?}. It may have been deleted: pick again."))
        })?;
        self.0.send(if params.remove == Some(true) { Message::Unpin(kind, Some(id)) } else { Message::Pin(kind, id) });
        Ok(())
    }

    pub(super) async fn pin(&self, params: PinParams) -> Result<()> {
        self.change_pin(PinKind::Shown, params)
    }

    pub(super) async fn pin_baseline(&self, params: PinParams) -> Result<()> {
        self.change_pin(PinKind::Baseline, params)
    }
}
