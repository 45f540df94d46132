--- The lane grid: one column for each lane, and one row for each bank, cache line or run that the wave touches.
local Float = require('wavelens.float')
local focus = require('wavelens.focus')
local ui = require('wavelens.ui')

local M = {}

local group_size = 8
--- Fuller names for the column titles that would be ambiguous beside source lines and lanes.
local row_names = { line = 'cache line', lane = 'other lane' }

-- Each state has its own shape, so that the grid can be read without colour.
local collision = { '█', 'WavelensLaneCollides' }
local touch = { '■', 'WavelensLane' }
local untouched = { '·', 'WavelensLaneGrid' }
local inactive = { '-', 'WavelensMuted' }

---@param lane wavelens.Lane
---@return wavelens.Span
local function shape(lane)
  return not lane.address and inactive or lane.collides and collision or touch
end

--- A compact grid has no gaps between its groups of lanes, no counts and short labels, so that 64 lanes fit 80 columns.
---@param title string What the execution's `columns` are called.
---@param execution wavelens.Execution
---@param compact boolean
---@return wavelens.Text
local function grid(title, execution, compact)
  local lanes, name, gap = execution.lanes, row_names[title] or title, compact and '' or ' '
  name = compact and title or name
  local width = math.min(ui.widest({ name, 'phase', unpack(execution.columns) }), compact and 9 or math.huge)

  ---@param text string
  ---@return string
  local function label(text)
    return (#text > width and '…' .. text:sub(1 - width) or (' '):rep(width - #text) .. text) .. ' '
  end

  ---@param text string
  ---@param cell fun(lane: wavelens.Lane): wavelens.Span
  ---@return wavelens.Span[]
  local function row(text, cell)
    local spans = { { label(text), 'WavelensMuted' } }
    for index, lane in ipairs(lanes) do
      vim.list_extend(spans, index % group_size == 1 and { { gap }, cell(lane) } or { cell(lane) })
    end
    return spans
  end

  local ruler = label('lane')
  for index = 1, #lanes, group_size do
    ruler = ruler .. gap .. ui.pad(tostring(lanes[index].lane), group_size)
  end
  local text = { { { ruler, 'WavelensMuted' } } }
  if vim.iter(lanes):any(function(lane)
    return (lane.phase or 0) > 0
  end) then
    text[2] = row('phase', function(lane)
      return { lane.phase and ('%x'):format(lane.phase % 16) or ' ', 'WavelensMuted' }
    end)
  end
  table.insert(text, { { label(name), 'WavelensMuted' } })

  for index, column in ipairs(execution.columns) do
    local count = 0
    local spans = row(column, function(lane)
      if not vim.list_contains(lane.columns, index - 1) then
        return lane.address and untouched or inactive
      end
      count = count + 1
      return shape(lane)
    end)
    if count > 0 then
      table.insert(
        spans,
        { compact and '' or ('  %2d lane%s'):format(count, count == 1 and '' or 's'), 'WavelensMuted' }
      )
      table.insert(text, spans)
    end
  end
  return text
end

---@param lanes wavelens.Lane[]
---@param heading string
---@return wavelens.Text
local function addresses(lanes, heading)
  local width = ui.widest(vim.tbl_map(function(lane)
    return lane.address or ''
  end, lanes))
  local per_row = width <= 8 and 8 or 4
  local text = { { { 'lane  ' .. heading, 'WavelensMuted' } } }
  for index, lane in ipairs(lanes) do
    if index % per_row == 1 then
      table.insert(text, { { ('%4d '):format(lane.lane), 'WavelensMuted' } })
    end
    table.insert(text[#text], { ' ' .. ui.pad(lane.address or inactive[1], width), shape(lane)[2] })
  end
  return text
end

--- Names only the shapes that the picture uses.
---@param execution wavelens.Execution
---@return wavelens.Span[]
local function legend(execution)
  local used, spans = {}, {}
  for _, lane in ipairs(execution.lanes) do
    used[shape(lane)] = true
  end
  for _, entry in ipairs({
    { collision, execution.legend },
    { touch, used[collision] and 'other lanes' or 'active lane' },
    { inactive, 'inactive lane' },
  }) do
    if used[entry[1]] then
      vim.list_extend(spans, { entry[1], { (' %s   '):format(entry[2]), 'WavelensMuted' } })
    end
  end
  return spans
end

---@param access wavelens.Access
---@param number integer Which of the access's executions to show.
---@return wavelens.Text
local function page(access, number)
  local execution = access.executions[number]
  local picture = execution and grid(access.columnTitle, execution, false) or {}
  if ui.widest(ui.plain(picture)) > vim.o.columns - 6 then
    picture = grid(access.columnTitle, execution, true)
  end
  local text, width = {}, math.min(math.max(ui.widest(ui.plain(picture)), 76), ui.measure())
  for _, sentence in ipairs(access.verdict) do
    vim.list_extend(text, ui.wrap({ { sentence } }, width))
  end
  if not execution then
    return text
  end
  local counter = #access.executions > 1 and (' (example %d of %d)'):format(number, #access.executions) or ''
  vim.list_extend(text, {
    {},
    { { execution.label, 'WavelensTitle' }, { counter, 'WavelensMuted' } },
    legend(execution),
    {},
  })
  vim.list_extend(text, picture)
  table.insert(text, {})
  return vim.list_extend(text, addresses(execution.lanes, access.columnTitle == 'run' and 'offset' or 'address'))
end

---@param place string
---@param accesses wavelens.Access[]
local function open(place, accesses)
  local float, access, execution = Float.new('wavelens-lanes', false), 1, 1
  local function show()
    local keys = #accesses > 1 and { ('Tab access (%d of %d)'):format(access, #accesses) } or {}
    if #accesses[access].executions > 1 then
      table.insert(keys, 'n/p executions with other addresses')
    end
    local title = accesses[access].title .. ' · ' .. place
    float:show(title, page(accesses[access], execution), keys[1] and table.concat(keys, ' · '))
  end
  for key, step in pairs({ n = 1, p = -1 }) do
    ui.map(float.buf, key, 'Show another execution', function()
      execution = (execution - 1 + step) % math.max(#accesses[access].executions, 1) + 1
      show()
    end)
  end
  for key, step in pairs({ ['<Tab>'] = 1, ['<S-Tab>'] = -1 }) do
    ui.map(float.buf, key, 'Show another access', function()
      access, execution = (access - 1 + step) % #accesses + 1, 1
      show()
    end)
  end
  show()
end

---@param server wavelens.Server
---@param where table A source line, or a kernel and the address of an instruction.
function M.show_at(server, where)
  server:ask('wavelens/lanes', where, function(result)
    focus.take(server, result.subject)
    open(result.place, result.accesses)
  end)
end

---@param server wavelens.Server
function M.show(server)
  local where = ui.where()
  if not where.textDocument then
    return ui.say('put the cursor on a load or a store, in a source file or in :Wavelens instructions')
  end
  M.show_at(server, where)
end

return M
