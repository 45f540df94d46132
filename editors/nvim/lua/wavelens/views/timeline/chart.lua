--- The timeline's window: what it shows, where its cursor is, and the marks that follow the cursors.
local text = require('wavelens.views.timeline.text')
local ui = require('wavelens.ui')

local pointed = vim.api.nvim_create_namespace('wavelens.timeline.pointed')
local lit = vim.api.nvim_create_namespace('wavelens.timeline.lit')

---@alias wavelens.Wanted { show?: 'typical'|'slowest'|'all', se?: integer, from?: integer, to?: integer }

---@class wavelens.Chart
---@field server wavelens.Server
---@field buf integer
---@field win integer
---@field kernel string The one to show. Its timeline may be on its way.
---@field timeline wavelens.Timeline
---@field wanted wavelens.Wanted What was last asked for. Its answer may be on its way.
---@field anchor? { from: integer, to: integer } What is measured from.
---@field is_lit fun(instruction: wavelens.TimelineInstruction, timeline: wavelens.Timeline): boolean
local Chart = {}
Chart.__index = Chart

--- How many columns fit in a window of this width.
---@param width integer
---@return integer
function Chart.columns(width)
  return math.max(width - text.left - text.right - 1, 10)
end

---@param server wavelens.Server
---@param timeline wavelens.Timeline
---@return wavelens.Chart
function Chart.open(server, timeline)
  local buf = ui.scratch('wavelens-timeline')
  local height = math.min(#text.lines(timeline, vim.o.columns - 1) + 1, math.floor(vim.o.lines * 2 / 3))
  local win = vim.api.nvim_open_win(buf, true, { split = 'below', win = -1, height = height })
  local options = vim.wo[win][0]
  options.number, options.relativenumber, options.wrap, options.spell, options.list = false, false, false, false, false
  options.cursorline, options.signcolumn, options.foldenable, options.winfixbuf = false, 'no', false, true
  options.foldcolumn, options.statuscolumn, options.winfixheight = '0', '', true
  options.scrolloff, options.sidescrolloff = 0, 0
  vim.api.nvim_buf_set_name(buf, 'wavelens://Timeline')
  local self = setmetatable({ server = server, buf = buf, win = win, timeline = timeline, wanted = {} }, Chart)
  self.kernel = timeline.kernel
  self.is_lit = function()
    return false
  end
  self:draw(timeline, true)
  return self
end

---@return boolean
function Chart:is_open()
  return vim.api.nvim_buf_is_valid(self.buf) and vim.api.nvim_win_is_valid(self.win)
end

--- The cursor's row from 1 and column from 0, or the nearest that there are.
---@return integer row, integer column
function Chart:cursor()
  local line, byte = unpack(vim.api.nvim_win_get_cursor(self.win))
  local before = vim.api.nvim_buf_get_lines(self.buf, line - 1, line, true)[1]:sub(1, byte)
  local column = vim.fn.strchars(before) - text.left
  return math.max(1, math.min(line - text.first_row, #self.timeline.rows)),
    math.max(0, math.min(column, self.timeline.columns - 1))
end

--- The cycle in the middle of the cursor's column.
---@return number
function Chart:time()
  local _, column = self:cursor()
  return (text.start_of(self.timeline, column) + text.start_of(self.timeline, column + 1)) / 2
end

---@return wavelens.TimelineSpan?
function Chart:span()
  local row, column = self:cursor()
  return vim.iter(self.timeline.rows[row].spans):find(function(span)
    return span.column <= column and column < span.column + span.width
  end)
end

---@param row integer
---@param column integer
---@return integer
function Chart:byte(row, column)
  return text.left + vim.fn.byteidx(self.timeline.rows[row].cells, column)
end

---@param row integer
---@param column integer
function Chart:move(row, column)
  vim.api.nvim_win_set_cursor(self.win, { text.first_row + row, self:byte(row, column) })
  self:point()
end

--- Asks for a window, or for the present one again.
---@param wanted? wavelens.Wanted
function Chart:load(wanted)
  if wanted and not self.server:client() then
    return ui.say('the server of this timeline has stopped: close it, and run :Wavelens timeline again')
  end
  local moves = wanted ~= nil and wanted.from == nil
  local asked = vim.deepcopy(wanted or self.wanted)
  self.wanted = asked
  local columns = Chart.columns(vim.api.nvim_win_get_width(self.win))
  local params = vim.tbl_extend('force', asked, { kernel = self.kernel, columns = columns })
  self.server:latest('timeline', 'wavelens/timeline', params, function(err, result)
    if not self:is_open() then
      return
    end
    local why = err and err.message or result.missing
    local is_other_capture = why ~= nil
      or result.capture ~= self.timeline.capture
      or result.kernel ~= self.timeline.kernel
    if is_other_capture and asked.se then
      -- Another capture has another clock, and may have traced other CUs.
      self:load({})
    elseif not why then
      self:draw(result, moves or is_other_capture)
    elseif wanted then
      ui.say(why)
    end
  end)
end

--- The cursor stays on its cycle, unless the server chose the window. It then goes to the start of the pass.
---@param timeline wavelens.Timeline
---@param moves boolean
function Chart:draw(timeline, moves)
  local row, time = self:cursor(), self:time()
  if moves then
    -- A measure outlasts a zoom or a pan, but not a jump to another window.
    self.anchor = nil
    local kind = self.wanted.show or 'typical'
    for _, pass in ipairs(timeline.passes) do
      if pass.kind == kind and pass.row then
        row, time = pass.row + 1, pass.from
      end
    end
  end
  self.timeline = timeline
  ui.fill(self.buf, text.lines(timeline, vim.api.nvim_win_get_width(self.win) - 1))
  self:move(math.min(row, #timeline.rows), text.column_of(timeline, time))
  self:light()
end

---@param namespace integer
---@param row integer
---@param first integer
---@param width integer
---@param group string
function Chart:mark(namespace, row, first, width, group)
  local extent = { end_col = self:byte(row, first + width), hl_group = group, priority = 5000 }
  vim.api.nvim_buf_set_extmark(self.buf, namespace, text.first_row + row - 1, self:byte(row, first), extent)
end

--- The cycles of the cursor's span, or its moment where it has none.
---@return { from: integer, to: integer }
function Chart:range()
  local time = math.floor(self:time())
  return self:span() or { from = time, to = time }
end

--- From the anchor to the cursor's span, both included.
---@return { from: integer, to: integer }?
function Chart:measured()
  local here = self:range()
  return self.anchor and { from = math.min(here.from, self.anchor.from), to = math.max(here.to, self.anchor.to) }
end

--- Describes the cursor's span below the rows, and marks a wait's operation and what is measured.
function Chart:point()
  local timeline, row, span, measured = self.timeline, self:cursor(), self:span(), self:measured()
  vim.api.nvim_buf_clear_namespace(self.buf, pointed, 0, -1)
  local what, why = text.describe(timeline, timeline.rows[row], span)
  local lines = { { { what } }, { { why } } }
  if span and span.waitsFor and span.waitsFor.issued >= timeline.from then
    self:mark(pointed, row, text.column_of(timeline, span.waitsFor.issued), 1, 'WavelensAwaited')
  end
  if measured then
    table.insert(lines[2], 1, { ('Measured: %s. '):format(text.cycles(measured.to - measured.from)), 'WavelensTitle' })
    local first = text.column_of(timeline, measured.from)
    local width = math.max(text.column_of(timeline, measured.to - 1) - first + 1, 1)
    self:mark(pointed, row, first, width, 'WavelensMeasured')
  end
  for index, line in ipairs(lines) do
    local overlay = { virt_text = line, virt_text_pos = 'overlay' }
    vim.api.nvim_buf_set_extmark(self.buf, pointed, text.first_row + #timeline.rows + index - 1, 0, overlay)
  end
end

--- Marks the spans of the source's line, or of the listing's row.
function Chart:light()
  vim.api.nvim_buf_clear_namespace(self.buf, lit, 0, -1)
  for index, row in ipairs(self.timeline.rows) do
    for _, span in ipairs(row.spans) do
      -- A mark would hide how high a matrix pipe's bars are.
      if not row.busy and self.is_lit(self.timeline.instructions[span.instruction + 1], self.timeline) then
        self:mark(lit, index, span.column, span.width, 'WavelensLit')
      end
    end
  end
end

--- Shows some cycles, as far as the traced waves reach, and at most one cycle in each column.
---@param from number
---@param to number
function Chart:show(from, to)
  local first, last = self.timeline.first, self.timeline.last
  local fewest = Chart.columns(vim.api.nvim_win_get_width(self.win))
  local cycles = math.min(math.max(math.floor(to - from + 0.5), fewest), last - first)
  local start = math.max(first, math.min(math.floor((from + to - cycles) / 2 + 0.5), last - cycles))
  self:load({ se = self.timeline.se, from = start, to = start + cycles })
end

--- The window that is shown or about to be, so that keys in quick succession add up.
---@return integer from, integer to
function Chart:window()
  return self.wanted.from or self.timeline.from, self.wanted.to or self.timeline.to
end

return Chart
