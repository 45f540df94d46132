--- The overview's lines, from the server's answer.
local highlights = require('wavelens.highlights')
local ui = require('wavelens.ui')

local M = {}

--- A span, and what Enter on it leads to.
---@alias wavelens.Piece { [1]: string, [2]: string?, link: wavelens.Link?, run: wavelens.OverviewRun? }

local bar_cells = 12
local severities = { warning = 'DiagnosticWarn', information = 'DiagnosticInfo', hint = 'DiagnosticHint' }

---@param phrases wavelens.Phrase[]
---@param group? string
---@return wavelens.Piece[]
local function pieces(phrases, group)
  return vim.tbl_map(function(phrase)
    return { phrase.text, phrase.link and 'WavelensLink' or group, link = phrase.link }
  end, phrases)
end

--- Adds a line. What does not fit of `rest` goes on below its start.
---@param lines wavelens.Piece[][]
---@param width integer
---@param lead wavelens.Piece[]
---@param rest wavelens.Piece[]
local function add(lines, width, lead, rest)
  local indent = vim.fn.strdisplaywidth(ui.plain({ lead })[1])
  for index, line in ipairs(ui.wrap(rest, math.max(width - indent, 20))) do
    table.insert(lines, vim.list_extend(index == 1 and lead or { { (' '):rep(indent) } }, line))
  end
end

---@param length number From 0 to 1.
---@return string
local function bar(length)
  local eighths = math.max(1, math.floor(math.min(length, 1) * bar_cells * 8 + 0.5))
  local part = ({ '', '▏', '▎', '▍', '▌', '▋', '▊', '▉' })[eighths % 8 + 1]
  return ui.pad(('█'):rep(math.floor(eighths / 8)) .. part, bar_cells)
end

---@class wavelens.Bar
---@field name wavelens.Piece
---@field length number
---@field group string
---@field figure string
---@field about wavelens.Piece[]

---@param lines wavelens.Piece[][]
---@param width integer
---@param title wavelens.Piece[]
---@param bars wavelens.Bar[]
local function add_bars(lines, width, title, bars)
  if #bars == 0 then
    return
  end
  vim.list_extend(lines, { {}, title })
  local names, figures = 0, 0
  for _, row in ipairs(bars) do
    row.name[1] = ui.abridge(row.name[1], math.max(math.floor(width / 3), 12))
    names = math.max(names, vim.fn.strdisplaywidth(row.name[1]))
    figures = math.max(figures, vim.fn.strdisplaywidth(row.figure))
  end
  for _, row in ipairs(bars) do
    local gap = (' '):rep(names - vim.fn.strdisplaywidth(row.name[1]) + 2)
    local figure = (' '):rep(figures - vim.fn.strdisplaywidth(row.figure) + 1) .. row.figure .. '  '
    add(lines, width, { { '  ' }, row.name, { gap }, { bar(row.length), row.group }, { figure } }, row.about)
  end
end

---@param lines wavelens.Piece[][]
---@param width integer
---@param meters wavelens.Meters
local function add_meters(lines, width, meters)
  local bars = vim.tbl_map(function(meter)
    local what = meter.what ~= '' and { { meter.what .. '  ', meter.marked and 'WavelensVerdict' or nil } } or {}
    local plain = meter.marked and 'WavelensMarked' or 'WavelensBar'
    return {
      name = pieces({ meter.name })[1],
      length = meter.length,
      group = meter.state and highlights.state(meter.state) or plain,
      figure = meter.figure,
      about = vim.list_extend(what, pieces(meter.note, 'WavelensMuted')),
    }
  end, meters.rows)
  local detail = { '  ' .. meters.detail, 'WavelensMuted' }
  add_bars(lines, width, vim.list_extend(pieces(meters.title, 'WavelensTitle'), { detail }), bars)
end

---@param run wavelens.OverviewRun
---@return wavelens.Bar
local function run_bar(run)
  local roles = (run.pinned and 'pinned  ' or run.shown and 'shown  ' or '') .. (run.baseline and 'baseline  ' or '')
  return {
    name = { run.name, 'WavelensLink', run = run },
    length = run.length,
    group = run.fastest and 'WavelensFastest' or 'WavelensMuted',
    figure = run.figure,
    about = { { run.fastest and 'fastest  ' or '', 'WavelensFastest' }, { roles }, { run.note, 'WavelensMuted' } },
  }
end

--- One stacked bar and its legend. Neighbours differ in shade, so that it reads without colours.
---@param lines wavelens.Piece[][]
---@param width integer
---@param causes wavelens.Meters
local function add_causes(lines, width, causes)
  if #causes.rows == 0 then
    return
  end
  local stack, legend, sum, used = { { '  ' } }, { { { '  ' } } }, 0, 0
  for index, meter in ipairs(causes.rows) do
    local shade = (meter.waiting and { '▒', '░' } or { '█', '▓' })[2 - index % 2]
    local group = highlights.state(meter.state or 'other')
    sum = sum + meter.length
    local cells = math.floor(math.min(sum, 1) * (width - 4) + 0.5) - used
    used = used + cells
    table.insert(stack, { shade:rep(cells), group })
    local entry = { { shade, group }, { (' %s '):format(meter.figure) }, pieces({ meter.name })[1], { '   ' } }
    if ui.widest({ table.concat(ui.plain({ legend[#legend], entry })) }) > width then
      table.insert(legend, { { '  ' } })
    end
    vim.list_extend(legend[#legend], entry)
  end
  vim.list_extend(lines, { {}, pieces(causes.title, 'WavelensTitle'), stack, unpack(legend) })
end

---@param lines wavelens.Piece[][]
---@param width integer
---@param findings wavelens.OverviewFinding[]
local function add_findings(lines, width, findings)
  vim.list_extend(lines, #findings > 0 and { {}, { { 'Findings', 'WavelensTitle' } } } or {})
  for _, finding in ipairs(findings) do
    local words = { { finding.code, severities[finding.severity] } }
    vim.list_extend(words, finding.place and { { ' at ' }, pieces({ finding.place })[1] } or {})
    table.insert(words, { ': ' })
    add(lines, width, { { '  ■ ', severities[finding.severity] } }, vim.list_extend(words, pieces(finding.message)))
  end
end

---@param overview wavelens.Overview
---@param width integer
---@return wavelens.Piece[][]
function M.lines(overview, width)
  local lines = { { { overview.subject.name, 'WavelensTitle' }, { ' · ' .. overview.subject.run } } }
  local figures = {}
  for index, figure in ipairs(overview.figures) do
    local label = (figure.value ~= '' and ' ' or '') .. figure.label .. (overview.figures[index + 1] and ' · ' or '')
    vim.list_extend(figures, { { figure.value }, { label, 'WavelensMuted' } })
  end
  add(lines, width, {}, figures)
  table.insert(lines, {})
  local function add_verdict(words)
    for _, line in ipairs(#words > 0 and ui.wrap(words, width - 2) or {}) do
      table.insert(lines, { { '▌ ', 'WavelensMarked' }, unpack(line) })
    end
  end
  add_verdict(overview.headline and { { overview.headline, 'WavelensVerdict' } } or {})
  for _, sentence in ipairs(overview.verdict) do
    add_verdict(pieces(sentence))
  end
  for _, caveat in ipairs(overview.caveats) do
    add_verdict(pieces(caveat, 'WarningMsg'))
  end

  add_meters(lines, width, overview.utilisation)
  local runs = #overview.runs > 1 and vim.tbl_map(run_bar, overview.runs) or {}
  add_bars(lines, width, { { 'Runs  ', 'WavelensTitle' }, { overview.runsDetail, 'WavelensMuted' } }, runs)
  add_causes(lines, width, overview.causes)
  add_findings(lines, width, overview.findings)
  for _, meters in ipairs({ overview.hottest, overview.schedule, overview.scopes }) do
    add_meters(lines, width, meters)
  end
  vim.list_extend(lines, #overview.details > 0 and { {}, { { 'Details', 'WavelensTitle' } } } or {})
  for _, sentence in ipairs(overview.details) do
    add(lines, width, { { '  ' } }, pieces(sentence, 'WavelensMuted'))
  end
  return lines
end

return M
