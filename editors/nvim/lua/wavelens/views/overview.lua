--- `:Wavelens overview`: a window with what bounds the kernel in focus, and links to the evidence.
local export = require('wavelens.export')
local focus = require('wavelens.focus')
local listing = require('wavelens.views.listing')
local text = require('wavelens.views.overview.text')
local timeline = require('wavelens.views.timeline')
local ui = require('wavelens.ui')

local M = {}

local help = 'Enter go, or pin a run · c compare · Tab next link · i listing · t timeline · x export · q close'

--- From this width, the overview opens beside the source. Below it, it takes a tab page.
local side_by_side = 160

---@class wavelens.OverviewWindow
---@field server wavelens.Server
---@field buf integer
---@field source integer The window in which source files open.
---@field kernel string The one to show. Its overview may be on its way.
---@field overview wavelens.Overview
---@field stops { line: integer, first: integer, last: integer, piece: wavelens.Piece }[] The links, in order.

--- There is one overview at a time.
---@type wavelens.OverviewWindow?
local current

---@param view wavelens.OverviewWindow
---@return integer?
local function window(view)
  return vim.fn.win_findbuf(view.buf)[1]
end

---@param view wavelens.OverviewWindow
local function draw(view)
  local lines = text.lines(view.overview, math.min(vim.api.nvim_win_get_width(assert(window(view))) - 2, 120))
  ui.fill(view.buf, lines)
  view.stops = {}
  for number, line in ipairs(lines) do
    local column = 0
    for _, piece in ipairs(line) do
      if piece.link or piece.run then
        table.insert(view.stops, { line = number, first = column, last = column + #piece[1] - 1, piece = piece })
      end
      column = column + #piece[1]
    end
  end
  vim.api.nvim_buf_set_name(view.buf, 'wavelens://Overview of ' .. view.overview.subject.title:gsub('[/\\]', ' '))
end

---@param view wavelens.OverviewWindow
local function reload(view)
  view.server:latest('overview', 'wavelens/overview', { kernel = view.kernel }, function(_, overview)
    if not (overview and window(view)) then
      return
    elseif overview.missing then
      view.stops = {}
      return ui.fill(view.buf, ui.wrap({ { overview.missing } }, ui.measure()))
    end
    view.overview = overview
    draw(view)
  end)
end

--- The link under the cursor, or else the nearest of its line.
---@param view wavelens.OverviewWindow
---@return wavelens.Piece
local function pointed(view)
  local line, column = unpack(vim.api.nvim_win_get_cursor(0))
  local found = { '' }
  for _, stop in ipairs(view.stops) do
    if stop.line == line then
      found = stop.piece
      if column <= stop.last then
        break
      end
    end
  end
  return found
end

---@param view wavelens.OverviewWindow
---@param direction 1|-1
local function step(view, direction)
  local line, column = unpack(vim.api.nvim_win_get_cursor(0))
  local stops = direction > 0 and vim.iter(view.stops) or vim.iter(view.stops):rev()
  local stop = stops:find(function(other)
    return (other.line == line and other.first - column or other.line - line) * direction > 0
  end) or view.stops[direction > 0 and 1 or #view.stops]
  if stop then
    vim.api.nvim_win_set_cursor(0, { stop.line, stop.first })
  end
end

---@param view wavelens.OverviewWindow
local function to_listing(view)
  listing.show_at(view.server, { kernel = view.kernel, index = (pointed(view).link or {}).index })
end

---@param view wavelens.OverviewWindow
local function go(view)
  local piece = pointed(view)
  local location = piece.link and piece.link.location and view.overview.locations[piece.link.location + 1]
  if piece.run then
    view.server:ask('wavelens/pin', { capture = piece.run.capture, remove = piece.run.pinned }, function() end)
  elseif location then
    if not vim.api.nvim_win_is_valid(view.source) or vim.wo[view.source].winfixbuf then
      view.source = vim.api.nvim_open_win(vim.uri_to_bufnr(location.uri), false, { split = 'above', win = 0 })
    end
    vim.api.nvim_set_current_win(view.source)
    ui.jump(location.uri, location.range.start.line)
  elseif piece.link then
    to_listing(view)
  else
    ui.say('this line has no link: Tab goes to the next')
  end
end

---@param view wavelens.OverviewWindow
local function compare(view)
  local run = pointed(view).run
  if not run then
    return ui.say('put the cursor on a run to compare with')
  end
  view.server:ask('wavelens/pinBaseline', { capture = run.capture, remove = run.baselinePinned }, function() end)
end

---@param view wavelens.OverviewWindow
local function map_keys(view)
  ---@param key string
  ---@param description string
  ---@param action fun(view: wavelens.OverviewWindow, argument: any)
  ---@param argument? any
  local function map(key, description, action, argument)
    ui.map(view.buf, key, description, function()
      action(view, argument)
    end)
  end
  map('<CR>', 'Follow the link, or pin the run', go)
  map('<2-LeftMouse>', 'Follow the link, or pin the run', go)
  map('c', 'Compare with the run', compare)
  map('<Tab>', 'Next link', step, 1)
  map('<S-Tab>', 'Previous link', step, -1)
  map('i', 'Go to the listing', to_listing)
  map('t', 'Show the timeline', function()
    timeline.show(view.server)
  end)
  map('x', 'Export the run', function()
    export.run(view.server, nil, nil, false, { kernel = view.kernel, capture = (pointed(view).run or {}).capture })
  end)
end

---@param buf integer
local function open_window(buf)
  if vim.o.columns >= side_by_side and vim.api.nvim_buf_get_name(0) ~= '' then
    vim.api.nvim_open_win(
      buf,
      true,
      { split = 'right', win = -1, width = math.min(100, math.floor(vim.o.columns / 2)) }
    )
  else
    vim.cmd('tab sbuffer ' .. buf)
  end
  local options = vim.wo[0][0]
  options.number, options.relativenumber, options.wrap, options.spell, options.list = false, false, false, false, false
  options.cursorline, options.signcolumn, options.foldenable, options.winfixbuf = false, 'no', false, true
  options.foldcolumn, options.statuscolumn, options.winbar = '1', '', '%#WavelensMuted# ' .. help .. '%<'
end

---@param view wavelens.OverviewWindow
local function watch(view)
  local group = vim.api.nvim_create_augroup('wavelens.overview', {})
  local events = { User = 'WavelensStatus', WinResized = '*' }
  for event, pattern in pairs(events) do
    vim.api.nvim_create_autocmd(event, {
      group = group,
      pattern = pattern,
      callback = function()
        if not window(view) then
          return true
        end
        reload(view)
      end,
    })
  end
end

---@param server wavelens.Server
---@param where? table The protocol's `Where`, if not the cursor's.
function M.show(server, where)
  server:ask('wavelens/overview', where or ui.where(), function(overview)
    local source = vim.api.nvim_get_current_win()
    server:cancel('overview')
    if current and window(current) then
      source = source == window(current) and current.source or source
      vim.api.nvim_set_current_win(assert(window(current)))
    else
      current = {
        server = server,
        buf = ui.scratch('wavelens-overview'),
        source = source,
        kernel = '',
        overview = overview,
        stops = {},
      }
      open_window(current.buf)
      map_keys(current)
      watch(current)
    end
    local view = assert(current)
    view.server, view.source, view.kernel, view.overview = server, source, overview.subject.kernel, overview
    draw(view)
    focus.take(server, overview.subject, 'overview', {
      is_open = function()
        return window(view) ~= nil
      end,
      follow = function(now, subject)
        view.server, view.kernel = now, subject.kernel
        reload(view)
      end,
    })
  end)
end

return M
