//! The `wavelens/*` methods, which feed the richer views.

use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::LspServiceBuilder;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{Range, TextDocumentIdentifier};

use super::convert::{self, Converter};
use super::{Backend, Session};
use crate::gpu::Address;
use crate::view::lists::{self, Item, Node};
use crate::view::{Focus, Missing, Position, View, accesses, captures, hints, listing, summary, terms};
use crate::workspace::service::Message;

pub fn register(builder: LspServiceBuilder<Backend>) -> LspServiceBuilder<Backend> {
    builder
        .custom_method("wavelens/status", Backend::status)
        .custom_method("wavelens/lines", Backend::lines)
        .custom_method("wavelens/hotLines", Backend::hot_lines)
        .custom_method("wavelens/hotScopes", Backend::hot_scopes)
        .custom_method("wavelens/scopes", Backend::scopes)
        .custom_method("wavelens/flame", Backend::flame)
        .custom_method("wavelens/summary", Backend::summary)
        .custom_method("wavelens/instructions", Backend::instructions)
        .custom_method("wavelens/lanes", Backend::lanes)
        .custom_method("wavelens/selection", Backend::selection)
        .custom_method("wavelens/captures", Backend::captures)
        .custom_method("wavelens/pin", Backend::pin)
        .custom_method("wavelens/pinBaseline", Backend::pin_baseline)
        .custom_method("wavelens/export", Backend::export)
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Where {
    text_document: Option<TextDocumentIdentifier>,
    line: Option<u32>,
    kernel: Option<String>,
    /// The address of one of the kernel's instructions.
    vaddr: Option<u64>,
}

impl Where {
    pub fn focus(self, session: &Session) -> Focus {
        let path = self.text_document.and_then(|document| session.buffers.focus(&document.uri));
        Focus { kernel: self.kernel, path, line: self.line.map(convert::line) }
    }
}

#[derive(Deserialize)]
struct SelectionParams {
    #[serde(flatten)]
    place: Where,
    range: Range,
}

#[derive(Deserialize)]
struct Limit {
    limit: Option<usize>,
}

#[derive(Deserialize)]
pub struct PinParams {
    pub capture: Option<String>,
}

type Found = std::result::Result<Value, Missing>;

fn position(focus: &Focus) -> Option<Position> {
    Some(Position { path: focus.path.clone()?, line: focus.line? })
}

fn no_file() -> Missing {
    Missing::new("This needs a line of a file on disk.")
}

fn node(to: Converter<'_>, own: &Node) -> Value {
    json!({
        "id": own.id,
        "name": own.name,
        "detail": own.detail,
        "value": own.value,
        "share": own.share,
        "heat": terms::heat(own.share),
        "location": to.location(own.position.as_ref()),
        "children": own.children.iter().map(|child| node(to, child)).collect::<Value>(),
    })
}

impl Backend {
    fn answer(&self, find: impl FnOnce(Converter<'_>) -> Found) -> Result<Value> {
        Ok(self.0.with(find).unwrap_or_else(|missing| json!(missing)))
    }

    async fn status(&self, _: Value) -> Result<Value> {
        Ok(json!(self.0.status()))
    }

    async fn lines(&self, params: Where) -> Result<Value> {
        let path = params.focus(&self.0).path.unwrap_or_default();
        self.answer(|to| {
            let line = |hint: hints::Hint| json!({ "line": hint.line.index(), "label": hint.label, "share": hint.share, "heat": hint.heat, "stale": hint.is_stale });
            let lens = |lens: hints::Lens| json!({ "line": lens.line.index(), "title": lens.title, "kernel": lens.kernel });
            Ok(json!({
                "version": to.view.documents.get(&path).map(|document| document.version),
                "lines": hints::hints(to.view, &path).into_iter().map(line).collect::<Value>(),
                "lenses": hints::lenses(to.view, &path).into_iter().map(lens).collect::<Value>(),
            }))
        })
    }

    fn items(&self, limit: Limit, list: fn(View<'_>) -> std::result::Result<Vec<Item>, Missing>) -> Result<Value> {
        const USUAL_LIMIT: usize = 200;
        self.answer(|to| {
            let item = |item: &Item| {
                json!({
                    "label": item.label(),
                    "detail": item.detail(),
                    "name": item.name,
                    "kernel": item.kernel,
                    "share": item.share,
                    "heat": terms::heat(item.weight),
                    "location": to.location(item.position.as_ref()),
                })
            };
            Ok(json!({ "items": list(to.view)?.iter().take(limit.limit.unwrap_or(USUAL_LIMIT)).map(item).collect::<Value>() }))
        })
    }

    async fn hot_lines(&self, limit: Limit) -> Result<Value> {
        self.items(limit, lists::hot_lines)
    }

    async fn hot_scopes(&self, limit: Limit) -> Result<Value> {
        self.items(limit, lists::hot_scopes)
    }

    async fn scopes(&self, _: Value) -> Result<Value> {
        self.answer(|to| {
            to.view.focus(&Focus::default())?;
            Ok(json!({ "kernels": to.view.kernels().map(|shown| node(to, &lists::scope_tree(to.view, shown))).collect::<Value>() }))
        })
    }

    async fn flame(&self, params: Where) -> Result<Value> {
        let focus = params.focus(&self.0);
        self.answer(|to| {
            let (title, root) = lists::flame(to.view, to.view.focus(&focus)?);
            Ok(json!({ "title": title, "root": node(to, &root) }))
        })
    }

    async fn summary(&self, params: Where) -> Result<Value> {
        let focus = params.focus(&self.0);
        self.answer(|to| {
            let shown = to.view.focus(&focus)?;
            Ok(json!({ "title": summary::title(shown), "text": summary::text(to.view, shown) }))
        })
    }

    async fn instructions(&self, params: Where) -> Result<Value> {
        let focus = params.focus(&self.0);
        self.answer(|to| {
            let shown = to.view.focus(&focus)?;
let listing = listing::listing(to.view, shown, position(&focus).as_ref());
            let row = |row: &listing::ListingRow| json!({ "text": row.text, "heat": row.heat, "current": row.is_current, "location": to.location(row.position.as_ref()), "vaddr": row.vaddr.map(|vaddr| vaddr.0), "hasLanes": row.has_lanes });
            Ok(json!({ "title": listing.title, "kernel": shown.id, "rows": listing.rows.iter().map(row).collect::<Value>(), "header": listing.header, "focus": listing.focus }))
        })
    }

    async fn lanes(&self, params: Where) -> Result<Value> {
        let vaddr = params.vaddr.map(Address);
        let focus = params.focus(&self.0);
        self.answer(|to| {
            let Some(vaddr) = vaddr else {
                return Ok(
                    json!({ "accesses": accesses::grids_on_line(to.view, &position(&focus).ok_or_else(no_file)?)? }),
                );
            };
            let shown = to.view.focus(&focus)?;
            let row = listing::row_at(shown, vaddr)
                .ok_or_else(|| Missing::new(format!("The kernel has no instruction at {:#x}.", vaddr.0)))?;
            Ok(json!({ "accesses": [accesses::grid_of_instruction(to.view, shown, row)?] }))
        })
    }

    async fn selection(&self, params: SelectionParams) -> Result<Value> {
        let (path, Range { start, end }) = (params.place.focus(&self.0).path, params.range);
        // A selection of whole lines ends at the start of the next.
        let last = if end.character == 0 && end.line > start.line { end.line - 1 } else { end.line };
        self.answer(|to| {
            Ok(json!(hints::selection(
                to.view,
                &path.ok_or_else(no_file)?,
                convert::line(start.line)..=convert::line(last)
            )?))
        })
    }

    async fn captures(&self, _: Value) -> Result<Value> {
        self.answer(|to| Ok(json!({ "captures": captures::choices(to.view)? })))
    }

    fn capture_id(&self, params: PinParams) -> Result<Option<String>> {
        let find = |name: String| {
            let id = self.0.with(|to| to.view.snapshot.capture_id(&name));
            id.ok_or_else(|| {
                Error::invalid_params(format!("There is no capture {name:?}. It may have been deleted: pick again."))
            })
        };
        params.capture.map(find).transpose()
    }

    pub(super) async fn pin(&self, params: PinParams) -> Result<()> {
        self.capture_id(params).map(|id| self.0.send(Message::Pin(id)))
    }

    pub(super) async fn pin_baseline(&self, params: PinParams) -> Result<()> {
        self.capture_id(params).map(|id| self.0.send(Message::PinBaseline(id)))
    }
}
