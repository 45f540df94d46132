--- Our hover on its own, and beside other servers' in Neovim 0.10.
local Float = require('wavelens.float')
local markdown = require('wavelens.markdown')
local ui = require('wavelens.ui')

local M = {}

local method = 'textDocument/hover'

---@param result? lsp.Hover
---@return string[]
local function lines_of(result)
  return result and vim.lsp.util.convert_input_to_markdown_lines(result.contents) or {}
end

---@param lines string[] Markdown.
---@param options vim.lsp.util.open_floating_preview.Opts
local function preview(lines, options)
  local text = ui.inset(markdown.render(vim.split(table.concat(lines, '\n'), '\n', { trimempty = true })))
  local buf, win = vim.lsp.util.open_floating_preview(ui.plain(text), '', options)
  if win ~= vim.api.nvim_get_current_win() then
    vim.wo[win].linebreak = true
    ui.fill(buf, text)
  end
end

--- A second call moves the cursor into the window, as with `K`.
---@param server wavelens.Server
function M.show(server)
  local where, buf = ui.where(), vim.api.nvim_get_current_buf()
  if not server:is_attached(buf) then
    return ui.say('no capture names this file; `:Wavelens status` says what was found')
  end
  local position = { line = where.line, character = #vim.api.nvim_get_current_line():match('^%s*') }
  server:ask(method, { textDocument = where.textDocument, position = position }, function(result)
    if not vim.deep_equal(ui.where(), where) then
      return
    elseif not result then
      return ui.say('the captures hold nothing about this line')
    end
    preview(lines_of(result), { focus_id = 'wavelens', border = Float.border() })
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

--- Handles our answer to `K` in 0.10, which would show only one server's. It waits for the others to open their
--- window, and then replaces it with one that holds both. While they are slow, ours shows alone.
---@param _ lsp.ResponseError?
---@param result? lsp.Hover
---@param context lsp.HandlerContext
function M.merge(_, result, context)
  local buf, ours = assert(context.bufnr), lines_of(result)
  local cursor = vim.api.nvim_win_get_cursor(0)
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
      vim.list_extend(ours, { '', '---' })
      vim.list_extend(ours, vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(win), 0, -1, false))
    else
      -- Takes back another server's "No information available".
      vim.api.nvim_echo({}, false, {})
    end
    preview(ours, { focus_id = method, focus = false })
    vim.w[vim.b[buf].lsp_floating_preview].wavelens = buf
  end

  if #ours > 0 then
    -- Scheduled, so that the handlers of answers that have already arrived run first.
    vim.schedule(show)
  end
end

return M
