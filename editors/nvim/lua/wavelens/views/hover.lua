--- Shows our hover on its own, and merges it with other servers' in Neovim 0.10.
local Float = require('wavelens.float')
local markdown = require('wavelens.markdown')
local ui = require('wavelens.ui')

local M = {}

local method = 'textDocument/hover'

local cell_highlights = { marked = 'WavelensLaneCollides', legend = 'WavelensMuted' }

---@param row wavelens.Cell[]
---@return wavelens.Span[]
local function spans_of(row)
  local spans = {}
  for column, cell in ipairs(row) do
    -- The padding after the last cell would only widen the window.
    local text = column == #row and cell.text:gsub(' +$', '') or cell.text
    spans[column] = { text, cell_highlights[cell.style] }
  end
  return spans
end

local links_start = ':Wavelens '

--- The subcommands that show more of the line.
---@param hover wavelens.Hover
---@return wavelens.Span[]
local function links(hover)
  local row = { { links_start, 'WavelensMuted' } }
  if hover.hasLanes then
    vim.list_extend(row, { { 'lanes', 'WavelensCode' }, { ' · ', 'WavelensMuted' } })
  end
  table.insert(row, { 'instructions', 'WavelensCode' })
  if hover.hasTimeline then
    vim.list_extend(row, { { ' · ', 'WavelensMuted' }, { 'timeline', 'WavelensCode' } })
  end
  return row
end

--- Runs the subcommand under the cursor, for the line that the hover is about.
---@param source integer That line's window.
local function follow(source)
  local word = vim.fn.expand('<cword>')
  local is_link = vim.list_contains({ 'lanes', 'instructions', 'timeline' }, word)
  if is_link and vim.startswith(vim.trim(vim.api.nvim_get_current_line()), links_start) then
    vim.api.nvim_win_close(0, true)
    vim.api.nvim_set_current_win(source)
    vim.cmd.Wavelens(word)
  end
end

---@param hover wavelens.Hover
---@return wavelens.Text
local function render(hover)
  local text = {}
  for index, block in ipairs(hover.blocks) do
    if index > 1 then
      table.insert(text, {})
    end
    if block.table then
      vim.list_extend(text, vim.tbl_map(spans_of, block.table))
    else
      vim.list_extend(text, markdown.render(block.markdown))
    end
    if index == 1 then
      table.insert(text, links(hover))
    end
  end
  return text
end

---@param text wavelens.Text
---@param options vim.lsp.util.open_floating_preview.Opts
local function preview(text, options)
  text = ui.inset(text)
  local buf, win = vim.lsp.util.open_floating_preview(ui.plain(text), '', options)
  if win ~= vim.api.nvim_get_current_win() then
    vim.wo[win].linebreak = true
    ui.fill(buf, text)
    local source = vim.api.nvim_get_current_win()
    vim.keymap.set('n', '<CR>', function()
      follow(source)
    end, { buffer = buf, desc = 'Follow the link' })
  end
end

--- A second call moves the cursor into the window, as with `K`.
---@param server wavelens.Server
function M.show(server)
  local where, buf = ui.where(), vim.api.nvim_get_current_buf()
  if not server:is_attached(buf) then
    return ui.say('no capture names this file; `:Wavelens status` says what was found')
  end
  server:request('wavelens/hover', where, buf, function(err, result)
    if err then
      ui.warn(err.message)
    elseif not vim.deep_equal(ui.where(), where) then
      return
    elseif result.missing then
      ui.say('the captures hold nothing about this line')
    else
      preview(render(result), { focus_id = 'wavelens', border = Float.border() })
    end
  end)
end

---@param buf integer
---@return boolean
local function others_pending(buf)
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = buf })) do
    for _, request in pairs(client.requests) do
      if request.method == method and request.type == 'pending' and request.bufnr == buf then
        return true
      end
    end
  end
  return false
end

--- Waits for the other servers to open their hover window, and then replaces it with one that holds our text too.
--- While they are slow, ours shows alone.
---@param ours wavelens.Text
---@param buf integer
---@param cursor integer[] Where the hover was asked for. Nothing is shown once the cursor has left.
local function show_with_others(ours, buf, cursor)
  local deadline = vim.uv.now() + 300 ---@type number

  local function show()
    if vim.api.nvim_get_current_buf() ~= buf or not vim.deep_equal(vim.api.nvim_win_get_cursor(0), cursor) then
      return
    elseif others_pending(buf) then
      if vim.uv.now() > deadline then
        deadline = math.huge
        preview(ours, { focus = false })
      end
      vim.defer_fn(show, 20)
      return
    end
    local win = vim.b[buf].lsp_floating_preview
    if win and vim.api.nvim_win_is_valid(win) and vim.w[win][method] then
      if vim.w[win].wavelens then
        return vim.api.nvim_set_current_win(win)
      end
      local theirs = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(win), 0, -1, false)
      table.insert(ours, {})
      vim.list_extend(ours, markdown.render('---\n' .. table.concat(theirs, '\n')))
    else
      -- Another server may have printed "No information available", which is no longer true.
      vim.api.nvim_echo({}, false, {})
    end
    preview(ours, { focus_id = method, focus = false })
    vim.w[vim.b[buf].lsp_floating_preview].wavelens = buf
  end

  -- The handlers of answers that have already arrived must run first.
  vim.schedule(show)
end

--- Handles our answer to `K` in Neovim 0.10, which would show only one server's. That answer is Markdown alone, so
--- this asks for the same hover in parts, whose tables can be coloured.
---@param server wavelens.Server
---@param context lsp.HandlerContext
function M.merge(server, context)
  local buf, cursor = assert(context.bufnr), vim.api.nvim_win_get_cursor(0)
  local where = { textDocument = context.params.textDocument, line = context.params.position.line }
  server:request('wavelens/hover', where, buf, function(err, result)
    if not err and not result.missing then
      show_with_others(render(result), buf, cursor)
    end
  end)
end

return M
