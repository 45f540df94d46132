--- Hints and lenses, drawn as extmarks of our own.
local config = require('wavelens.config')
local highlights = require('wavelens.highlights')
local ui = require('wavelens.ui')

local M = {}

local hints = vim.api.nvim_create_namespace('wavelens.hints')
local lenses = vim.api.nvim_create_namespace('wavelens.lenses')

--- The newest request of each buffer. Answers to older ones are dropped.
---@type table<integer, table?>
local newest = {}

---@param buf integer
function M.clear(buf)
  newest[buf] = nil
  vim.api.nvim_buf_clear_namespace(buf, hints, 0, -1)
  vim.api.nvim_buf_clear_namespace(buf, lenses, 0, -1)
end

--- The mark spans its line's text, so it goes with a deleted line and never slides onto the next.
---@param buf integer
---@param namespace integer
---@param line integer
---@param decorate fun(text: string): vim.api.keyset.set_extmark
local function mark(buf, namespace, line, decorate)
  local text = vim.api.nvim_buf_get_lines(buf, line, line + 1, false)[1]
  if text then
    local span = { end_col = #text, invalidate = true, undo_restore = false, hl_mode = 'combine' }
    vim.api.nvim_buf_set_extmark(buf, namespace, line, 0, vim.tbl_extend('force', span, decorate(text)))
  end
end

---@param buf integer
---@param result wavelens.Lines
local function draw(buf, result)
  M.clear(buf)
  for _, hint in ipairs(result.lines) do
    local group = hint.stale and 'WavelensStale' or highlights.heat(hint.heat)
    local colours_number = config.options.heat_numbers and hint.heat > 0 and not hint.stale
    mark(buf, hints, hint.line, function()
      -- A low priority puts the hint before a diagnostic's long message.
      return {
        virt_text = { { ' ' }, { hint.label, group } },
        number_hl_group = colours_number and group or nil,
        line_hl_group = config.options.heat_lines and not hint.stale and highlights.tint(hint.heat) or nil,
        priority = 1,
      }
    end)
  end
  for _, lens in ipairs(config.options.lenses and result.lenses or {}) do
    local title = '▸ ' .. lens.title
    mark(buf, lenses, lens.line, function(text)
      -- Neovim does not show what is above a buffer's first line.
      if config.options.lenses == 'eol' or lens.line == 0 then
        return { virt_text = { { ' ' }, { title, 'WavelensLens' } }, priority = 2 }
      end
      return { virt_lines = { { { text:match('^%s*') }, { title, 'WavelensLens' } } }, virt_lines_above = true }
    end)
  end
end

---@param server wavelens.Server
---@param buf integer
function M.refresh(server, buf)
  local request = { tick = vim.api.nvim_buf_get_changedtick(buf) }
  newest[buf] = request
  server:request('wavelens/lines', { textDocument = { uri = vim.uri_from_bufnr(buf) } }, buf, function(_, result)
    if newest[buf] ~= request or not vim.api.nvim_buf_is_loaded(buf) then
      return
    elseif vim.api.nvim_buf_get_changedtick(buf) ~= request.tick then
      M.refresh(server, buf)
    else
      draw(buf, result or { lines = {}, lenses = {} })
    end
  end)
end

--- Moves to the next or previous hot line of the current buffer, wrapping around.
---@param server wavelens.Server
---@param direction 1|-1
function M.step(server, direction)
  local where = ui.where()
  if not where.textDocument then
    return ui.say('this buffer is not a file')
  end
  server:ask('wavelens/lines', { textDocument = where.textDocument }, function(result)
    ---@type wavelens.Line[]
    local hot = vim.tbl_filter(function(line)
      return line.heat > 0 and not line.stale
    end, result.lines)
    if #hot == 0 then
      return ui.say('no line of this file is hot; `:Wavelens hot` lists those of all files')
    end
    local lines = direction == 1 and vim.iter(hot) or vim.iter(hot):rev()
    local target = lines:find(function(line)
      return (line.line - where.line) * direction > 0
    end) or hot[direction == 1 and 1 or #hot]
    ui.jump(where.textDocument.uri, target.line)
  end)
end

return M
