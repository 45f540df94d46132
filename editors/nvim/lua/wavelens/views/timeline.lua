--- `:Wavelens timeline`: a text chart of the traced waves, and its keys.
local Chart = require('wavelens.views.timeline.chart')
local export = require('wavelens.export')
local focus = require('wavelens.focus')
local listing = require('wavelens.views.listing')
local ui = require('wavelens.ui')

local M = {}

local help = 'Enter go · i listing · gd load · w b move · + - zoom · H L pan · m measure · t typical · s slowest'
  .. ' · a all · c CU · x export · q close'

--- There is one timeline at a time.
---@type wavelens.Chart?
local current

--- The window in which source files open.
---@type integer
local source

---@param chart wavelens.Chart
---@param index? integer Of an instruction, from 0.
---@param to_listing? boolean
local function go(chart, index, to_listing)
  local timeline = chart.timeline
  local instruction = index and timeline.instructions[index + 1]
  if not instruction then
    return ui.say('no instruction is here')
  end
  local location = instruction.location and timeline.locations[instruction.location + 1]
  if not (location or instruction.vaddr) then
    return ui.say("this instruction is another kernel's: open that one's timeline")
  end
  if not vim.api.nvim_win_is_valid(source) then
    source = vim.api.nvim_open_win(vim.api.nvim_create_buf(true, false), false, { split = 'above', win = chart.win })
  end
  vim.api.nvim_set_current_win(source)
  if location and not (to_listing and instruction.vaddr) then
    ui.jump(location.uri, location.range.start.line)
  else
    listing.show_at(chart.server, { kernel = timeline.kernel, vaddr = instruction.vaddr })
  end
end

--- Moves to the start of the row's next or previous run of one state. Idle gaps do not end a run.
---@param chart wavelens.Chart
---@param direction 1|-1
local function step(chart, direction)
  local row, column = chart:cursor()
  local starts, state = {}, nil
  for _, span in ipairs(chart.timeline.rows[row].spans) do
    if span.state ~= state and (span.state ~= 'idle' or chart.timeline.rows[row].busy) then
      state = span.state
      table.insert(starts, direction > 0 and #starts + 1 or 1, span.column)
    end
  end
  chart:move(row, vim.iter(starts):find(function(start)
    return (start - column) * direction > 0
  end) or column)
end

---@param chart wavelens.Chart
---@param factor number Below 1 to zoom in. The cursor's cycle stays where it is.
local function zoom(chart, factor)
  local pivot, from, to = chart:time(), chart:window()
  chart:show(pivot - (pivot - from) * factor, pivot + (to - pivot) * factor)
end

---@param chart wavelens.Chart
---@param share number Of the window.
local function pan(chart, share)
  local from, to = chart:window()
  chart:show(from + (to - from) * share, to + (to - from) * share)
end

---@param chart wavelens.Chart
local function next_engine(chart)
  local engines = chart.timeline.engines
  if #engines < 2 then
    return ui.say('only this CU was traced')
  end
  local following = vim.iter(engines):find(function(engine)
    return engine.se > chart.timeline.se
  end)
  chart:load({ show = 'all', se = (following or engines[1]).se })
end

---@param chart wavelens.Chart
local function map_keys(chart)
  ---@param keys string[]
  ---@param description string
  ---@param action fun(chart: wavelens.Chart, argument: any)
  ---@param argument? any
  local function map(keys, description, action, argument)
    for _, key in ipairs(keys) do
      ui.map(chart.buf, key, description, function()
        action(chart, argument)
      end)
    end
  end
  local function go_to_span(_, to_listing)
    go(chart, (chart:span() or {}).instruction, to_listing)
  end
  map({ '<CR>', '<2-LeftMouse>' }, 'Go to the source, or else the listing', go_to_span, false)
  map({ 'i' }, 'Go to the listing', go_to_span, true)
  map({ 'gd' }, "Go to a wait's operation", function()
    local awaited = (chart:span() or {}).waitsFor
    if not awaited then
      return ui.say('this is no wait for a memory operation')
    end
    go(chart, awaited.instruction)
  end)
  map({ 'w' }, 'Next state', step, 1)
  map({ 'b' }, 'Previous state', step, -1)
  map({ '+', '=' }, 'Zoom in', zoom, 0.5)
  map({ '-' }, 'Zoom out', zoom, 2)
  map({ 'H' }, 'Pan left', pan, -0.25)
  map({ 'L' }, 'Pan right', pan, 0.25)
  map({ 't' }, 'Typical pass', chart.load, { show = 'typical' })
  map({ 's' }, 'Slowest pass', chart.load, { show = 'slowest' })
  map({ 'a' }, 'All waves', function()
    chart:load({ show = 'all', se = chart.timeline.se })
  end)
  map({ 'c' }, 'Next traced CU', next_engine)
  map({ 'm' }, 'Start or stop measuring', function()
    chart.anchor = not chart.anchor and chart:range() or nil
    chart:point()
  end)
  map({ 'Z' }, 'Zoom to what is measured', function()
    local range = chart:measured() or chart:range()
    chart:show(range.from, range.to)
  end)
  map({ 'x' }, 'Export this window', function()
    local timeline = chart.timeline
    local where = { kernel = timeline.kernel, capture = timeline.capture }
    where.se, where.from, where.to = timeline.se, timeline.from, timeline.to
    export.run(chart.server, nil, nil, false, where)
  end)
end

--- Lights up the instruction under the listing's cursor, or else those of the source's line.
---@param chart wavelens.Chart
local function follow_cursor(chart)
  local where, listed = ui.where(), listing.instruction()
  if listed then
    chart.is_lit = function(instruction, timeline)
      return listed.kernel == timeline.kernel and instruction.vaddr == listed.vaddr
    end
  elseif where.textDocument then
    source = vim.api.nvim_get_current_win()
    chart.is_lit = function(instruction, timeline)
      return vim.iter(instruction.chain):any(function(index)
        local location = timeline.locations[index + 1]
        return location.range.start.line == where.line and location.uri == where.textDocument.uri
      end)
    end
  end
  chart:light()
end

---@param chart wavelens.Chart
local function watch(chart)
  local group = vim.api.nvim_create_augroup('wavelens.timeline', {})
  local width = vim.api.nvim_win_get_width(chart.win)
  vim.api.nvim_create_autocmd({ 'CursorMoved', 'WinEnter', 'WinResized' }, {
    group = group,
    callback = function()
      if not chart:is_open() then
        return true
      elseif width ~= vim.api.nvim_win_get_width(chart.win) then
        width = vim.api.nvim_win_get_width(chart.win)
        chart:load()
      elseif vim.api.nvim_get_current_win() == chart.win then
        chart:point()
      else
        follow_cursor(chart)
      end
    end,
  })
  vim.api.nvim_create_autocmd('User', {
    group = group,
    pattern = 'WavelensStatus',
    callback = function()
      if not chart:is_open() then
        return true
      end
      chart:load()
    end,
  })
end

---@param server wavelens.Server
function M.show(server)
  local where = ui.where()
  if current and current:is_open() and vim.api.nvim_get_current_buf() == current.buf and current.server == server then
    return current:load({})
  end
  where = listing.instruction() or where
  local params = vim.tbl_extend('force', where, { columns = Chart.columns(vim.o.columns) })
  server:ask('wavelens/timeline', params, function(timeline)
    if current and vim.api.nvim_buf_is_valid(current.buf) then
      vim.api.nvim_buf_delete(current.buf, { force = true })
    end
    local opener = vim.api.nvim_get_current_win()
    -- A listing's window cannot show a file.
    source = vim.wo.winfixbuf and -1 or opener
    local chart = Chart.open(server, timeline)
    current = chart
    vim.wo[chart.win][0].winbar = '%#WavelensMuted#' .. help .. '%<'
    map_keys(chart)
    watch(chart)
    focus.take(server, timeline.subject, 'timeline', {
      is_open = function()
        return chart:is_open()
      end,
      follow = function(now, subject)
        chart.server, chart.kernel, chart.wanted = now, subject.kernel, {}
        chart:load()
      end,
    })
    vim.api.nvim_win_call(opener, function()
      follow_cursor(chart)
    end)
  end)
end

return M
