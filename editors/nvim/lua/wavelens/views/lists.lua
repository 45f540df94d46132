--- Pickers and quickfix lists: hot lines, hot scopes and captures.
local listing = require('wavelens.views.listing')
local session = require('wavelens.session')
local ui = require('wavelens.ui')

local M = {}

---@type table<string, { method: string, title: string }>
M.kinds = {
  hot = { method = 'wavelens/hotLines', title = 'Hot lines' },
  scopes = { method = 'wavelens/hotScopes', title = 'Hot scopes' },
}

--- Aligns the items' figures, such as `44%` and `1.4k cyc`, in columns.
---@param items wavelens.Item[]
---@return string[]
local function figures(items)
  local widths = {}
  for _, item in ipairs(items) do
    for column, figure in ipairs(item.figures) do
      widths[column] = math.max(widths[column] or 0, vim.fn.strdisplaywidth(figure))
    end
  end
  local rows = {}
  for index, item in ipairs(items) do
    local cells = {}
    for column, figure in ipairs(item.figures) do
      cells[column] = (' '):rep(widths[column] - vim.fn.strdisplaywidth(figure)) .. figure
    end
    rows[index] = table.concat(cells, ' ')
  end
  return rows
end

--- A list is not redrawn, so it says when more may come.
---@param server wavelens.Server
---@param kind string
---@return string
local function title(server, kind)
  return M.kinds[kind].title .. (server.status and server.status.state == 'loading' and ' (still loading)' or '')
end

--- Each item's kernel, where there are several. Every row has it, since a picker may filter the rows.
---@param result wavelens.Items
---@return string[]
local function kernel_column(result)
  local names = {}
  for _, kernel in ipairs(result.kernels) do
    names[kernel.id] = ui.abridge(kernel.name, 28)
  end
  local column, width = {}, ui.widest(vim.tbl_values(names))
  for index, item in ipairs(result.items) do
    column[index] = #result.kernels > 1 and ui.pad(names[item.kernel], width) .. '  ' or ''
  end
  return column
end

---@param item wavelens.Item
---@return string
local function remarks(item)
  return item.remark .. (item.source and ' · ' .. item.source or '')
end

---@param server wavelens.Server
---@param kind string
function M.pick(server, kind)
  -- The built-in picker prints every entry, and the hottest would scroll off the screen.
  local limit = math.max(vim.o.lines - 4, 10)
  server:ask(M.kinds[kind].method, { limit = limit }, function(result)
    local kernels = kernel_column(result)
    for index, text in ipairs(figures(result.items)) do
      local item = result.items[index]
      item.label, item.detail = kernels[index] .. text .. '  ' .. item.name, remarks(item)
    end
    local prompt = title(server, kind) .. (#result.kernels == 1 and ' of ' .. result.kernels[1].name or '')
    ui.pick(prompt, result.items, function(item)
      if item.location then
        ui.jump(item.location.uri, item.location.range.start.line)
      else
        listing.show_at(server, { kernel = item.kernel, vaddr = item.vaddr })
      end
    end)
  end)
end

--- Aligns the quickfix window's usual rows in columns.
---@param range { id: integer, start_idx: integer, end_idx: integer }
---@return string[]
local function aligned(range)
  local items = vim.fn.getqflist({ id = range.id, items = 0 }).items
  local files = vim.tbl_map(function(item)
    return item.bufnr > 0 and vim.fn.fnamemodify(vim.fn.bufname(item.bufnr), ':~:.') or ''
  end, items)
  local rows, width = {}, math.min(ui.widest(files), 40)
  for index = range.start_idx, range.end_idx do
    local line = items[index].lnum > 0 and items[index].lnum or ''
    table.insert(rows, ('%s|%4s| %s'):format(ui.pad(files[index], width), line, items[index].text))
  end
  return rows
end

--- Makes Enter open the instructions of an entry that has no file. A plugin's or the user's own key is left alone.
local function map_quickfix_enter()
  local description = 'Go to the source or the instructions'
  local existing = vim.fn.maparg('<CR>', 'n', false, true)
  if existing.buffer == 1 and existing.desc ~= description then
    return
  end
  ui.map(0, '<CR>', description, function()
    local data = (vim.fn.getqflist()[vim.fn.line('.')] or {}).user_data
    if type(data) ~= 'table' or not data.wavelens then
      return vim.api.nvim_feedkeys(vim.keycode('<CR>'), 'ni', false)
    end
    vim.cmd('wincmd p')
    -- The list outlasts a restart of the server that made it.
    local server = session.require_server()
    if server then
      listing.show_at(server, data.wavelens)
    end
  end)
end

---@param server wavelens.Server
---@param kind string
function M.quickfix(server, kind)
  server:ask(M.kinds[kind].method, { limit = 200 }, function(result)
    local items, kernels = {}, kernel_column(result)
    for index, text in ipairs(figures(result.items)) do
      local item = result.items[index]
      -- The name of a hot line is its place, which the list shows anyway.
      local name = kind == 'hot' and item.location and '' or item.name .. '  '
      items[index] = {
        filename = item.location and vim.fn.fnamemodify(vim.uri_to_fname(item.location.uri), ':.'),
        lnum = item.location and item.location.range.start.line + 1,
        text = kernels[index] .. text .. '  ' .. name .. remarks(item),
        user_data = not item.location and { wavelens = { kernel = item.kernel, vaddr = item.vaddr } } or nil,
      }
    end
    local format = vim.o.quickfixtextfunc == '' and aligned or nil
    vim.fn.setqflist({}, ' ', { title = 'wavelens: ' .. title(server, kind), items = items, quickfixtextfunc = format })
    vim.cmd('botright copen')
    map_quickfix_enter()
  end)
end

---@param capture wavelens.Capture
---@return string
local function role(capture)
  local roles = {}
  if capture.pinned or capture.shown then
    table.insert(roles, capture.pinned and 'pinned' or 'shown')
  end
  if capture.baselinePinned or capture.baseline then
    table.insert(roles, capture.baselinePinned and 'pinned baseline' or 'baseline')
  end
  return #roles > 0 and (' [%s]'):format(table.concat(roles, ', ')) or ''
end

---@param server wavelens.Server
---@param method string
---@param prompt string
---@param automatic string The entry that pins nothing.
---@param flag 'pinned'|'baselinePinned' Choosing a capture that has it unpins that one.
local function pin(server, method, prompt, automatic, flag)
  server:ask('wavelens/captures', {}, function(result)
    local entries = { { label = automatic, detail = '', id = vim.NIL } }
    for _, capture in ipairs(result.captures) do
      local label = (capture[flag] and 'Unpin ' or '') .. capture.label .. role(capture)
      table.insert(entries, { label = label, detail = capture.detail, id = capture.id, remove = capture[flag] })
    end
    ui.pick(prompt, entries, function(entry)
      server:ask(method, { capture = entry.id, remove = entry.remove }, function() end)
    end)
  end)
end

---@param server wavelens.Server
function M.captures(server)
  pin(server, 'wavelens/pin', 'Capture to show', 'Follow the newest', 'pinned')
end

---@param server wavelens.Server
function M.baseline(server)
  pin(server, 'wavelens/pinBaseline', 'Capture to compare with', 'Compare with the previous run', 'baselinePinned')
end

return M
