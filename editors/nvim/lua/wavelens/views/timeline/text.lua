--- The timeline's lines, from the server's answer.
local highlights = require('wavelens.highlights')
local ui = require('wavelens.ui')

local M = {}

--- The title and the detail come before the ruler. In a narrow window they need all of these lines.
local heading_lines = 3
--- The ruler's cycles and one pass. It keeps this height, so that the rows stay under the cursor.
local ruler_lines = 2

--- The buffer's line, from 0, of the first row.
M.first_row = heading_lines + ruler_lines
--- The width of a row's label with its space, and of the share after a matrix pipe.
M.left, M.right = 15, 5

---@param number number
---@return string
function M.grouped(number)
  local digits = ('%.0f'):format(math.abs(number)):reverse():gsub('%d%d%d', '%0,'):reverse():gsub('^,', '')
  return (number < 0 and '-' or '') .. digits
end

---@param number number
---@return string
function M.cycles(number)
  return M.grouped(number) .. (number == 1 and ' cycle' or ' cycles')
end

--- The first cycle of a column, which counts from 0.
---@param timeline wavelens.Timeline
---@param column integer
---@return integer
function M.start_of(timeline, column)
  return timeline.from + math.ceil((timeline.to - timeline.from) * column / timeline.columns)
end

---@param timeline wavelens.Timeline
---@param time number
---@return integer
function M.column_of(timeline, time)
  local column = math.floor((time - timeline.from) * timeline.columns / (timeline.to - timeline.from))
  return math.max(0, math.min(column, timeline.columns - 1))
end

---@param row wavelens.TimelineRow
---@return wavelens.Span[]
local function row_line(row)
  local line, used = { { ui.pad(vim.fn.strcharpart(row.label, 0, M.left - 1), M.left), 'WavelensMuted' } }, 0
  for _, span in ipairs(row.spans) do
    local group = row.busy and 'WavelensMatrix' or highlights.state(span.state)
    table.insert(line, { vim.fn.strcharpart(row.cells, used, span.column + span.width - used), group })
    used = span.column + span.width
  end
  table.insert(line, { vim.fn.strcharpart(row.cells, used) })
  if row.busy then
    table.insert(line, { ('%4.0f%%'):format(row.busy * 100) })
  end
  return line
end

--- An entry stays on one line.
---@param timeline wavelens.Timeline
---@param width integer
---@return wavelens.Text
local function legend(timeline, width)
  local heading = 'Wave time:'
  local lines, used = { { { heading, 'WavelensMuted' } } }, #heading
  for _, state in ipairs(timeline.states) do
    local words = (' %s %s'):format(state.label, state.figure)
    if used + #words + 3 > width then
      table.insert(lines, { { (' '):rep(#heading) } })
      used = #heading
    end
    used = used + #words + 3
    vim.list_extend(lines[#lines], { { '  ' .. state.glyph, highlights.state(state.name) }, { words } })
  end
  return lines
end

--- Two empty lines after the rows are for the readout.
---@param timeline wavelens.Timeline
---@param width integer
---@return wavelens.Text
function M.lines(timeline, width)
  local detail = ui.wrap({ { timeline.detail } }, width)
  local text = { { { timeline.title, 'WavelensTitle' } }, detail[1], detail[2] or {} }
  for index = 1, ruler_lines do
    table.insert(text, { { (' '):rep(M.left) .. (timeline.ruler[index] or ''), 'WavelensMuted' } })
  end
  vim.list_extend(text, vim.tbl_map(row_line, timeline.rows))
  vim.list_extend(text, { {}, {} })
  vim.list_extend(text, legend(timeline, width))
  for _, note in ipairs(timeline.notes) do
    vim.list_extend(text, ui.wrap({ { note, 'WarningMsg' } }, width))
  end
  return text
end

--- The place comes before the operands, which a narrow window cuts off.
---@param instruction wavelens.TimelineInstruction
---@return string
local function name(instruction)
  local address = instruction.vaddr and ('0x%x'):format(instruction.vaddr) or 'another kernel'
  return ('%s%s %s'):format(instruction.source and instruction.source .. ' · ' or '', address, instruction.text)
end

---@param timeline wavelens.Timeline
---@param own wavelens.TimelineRow
---@param span wavelens.TimelineSpan
---@return string
local function last_wave(timeline, own, span)
  local row = span.lastWave.row and timeline.rows[span.lastWave.row + 1]
  if not row then
    return 'The wave that came last was not traced.'
  elseif row == own then
    return 'This wave came last.'
  end
  return ('%s came last, %s after this wave.'):format(
    row.label,
    M.cycles(math.max(span.lastWave.arrived - span.from, 0))
  )
end

--- What a row is doing in a span, and why.
---@param timeline wavelens.Timeline
---@param row wavelens.TimelineRow
---@param span? wavelens.TimelineSpan
---@return string what, string why
function M.describe(timeline, row, span)
  if not span then
    return row.busy and 'free' or 'no wave', ''
  end
  local label, is_gap = span.state, span.state == 'idle'
  for _, state in ipairs(timeline.states) do
    label = state.name == span.state and state.label or label
  end
  label = row.busy and 'busy' or label
  local what = ('%s · %s%s from %s · %s%s'):format(
    row.busy and is_gap and 'free' or label,
    M.cycles(span.to - span.from),
    span.stall > 0 and (' (%s stalled)'):format(M.grouped(span.stall)) or '',
    M.grouped(span.from),
    is_gap and 'before ' or '',
    name(timeline.instructions[span.instruction + 1])
  )
  local from, to = M.start_of(timeline, span.column), M.start_of(timeline, span.column + span.width)
  local why = ''
  if span.waitsFor then
    local operation = name(timeline.instructions[span.waitsFor.instruction + 1])
    why = ('Waits for %s, issued %s before the wait ended.'):format(operation, M.cycles(span.to - span.waitsFor.issued))
  elseif span.lastWave then
    why = last_wave(timeline, row, span)
  elseif 2 * (math.min(to, span.to) - math.max(from, span.from)) < to - from then
    local words = 'It stands for %s, which are %.0f%% %s. Zoom in for the rest.'
    why = words:format(M.cycles(to - from), span.share * 100, label)
  end
  return what, why
end

return M
