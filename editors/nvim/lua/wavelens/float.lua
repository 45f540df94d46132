--- A floating window as large as its text, which leaves the cursor's line in sight when it can.
local ui = require('wavelens.ui')

---@class wavelens.Float
---@field buf integer
---@field private line integer The screen row of the cursor that opened it, from 1.
---@field private wraps boolean
---@field private win? integer
local Float = {}
Float.__index = Float

--- The user's `'winborder'`, where there is one.
---@return string?
function Float.border()
  local is_chosen = vim.fn.exists('+winborder') == 1 and not vim.list_contains({ '', 'none' }, vim.o.winborder)
  return not is_chosen and 'rounded' or nil
end

---@param filetype string
---@param wraps boolean Whether lines that are too long wrap, or scroll sideways.
---@return wavelens.Float
function Float.new(filetype, wraps)
  local line = vim.fn.screenpos(0, vim.fn.line('.'), vim.fn.col('.')).row
  return setmetatable({ buf = ui.scratch(filetype), line = line, wraps = wraps }, Float)
end

---@private
---@param layout vim.api.keyset.win_config
function Float:open(layout)
  local win = vim.api.nvim_open_win(self.buf, true, vim.tbl_extend('force', layout, { style = 'minimal' }))
  self.win = win
  local function close()
    if vim.api.nvim_win_is_valid(win) then
      vim.api.nvim_win_close(win, true)
    end
  end
  ui.map(self.buf, '<Esc>', 'Close', close)
  vim.api.nvim_create_autocmd('WinLeave', { buffer = self.buf, once = true, callback = vim.schedule_wrap(close) })
end

--- Opens the window, or replaces what it shows.
---@param title string
---@param text wavelens.Text
---@param keys? string Further keys to name in the footer.
function Float:show(title, text, keys)
  text = ui.inset(text)
  ui.fill(self.buf, text)
  local footer = (' %sq close '):format(keys and keys .. ' · ' or '')
  local width = math.max(1, math.min(ui.widest({ title .. '  ', footer, unpack(ui.plain(text)) }), vim.o.columns - 4))
  local layout = {
    relative = 'editor',
    width = width,
    height = 1,
    row = 0,
    col = math.floor((vim.o.columns - width - 2) / 2),
    border = Float.border(),
    title = (' %s '):format(title),
    footer = footer,
    footer_pos = 'right',
  }
  if self.win then
    vim.api.nvim_win_set_config(self.win, layout)
  else
    self:open(layout)
  end
  local options = vim.wo[self.win][0]
  options.wrap, options.linebreak, options.breakindent = self.wraps, true, true

  local room = vim.o.lines - vim.o.cmdheight - 3
  layout.height = math.max(1, math.min(vim.api.nvim_win_text_height(self.win, {}).all, room))
  if self.line + layout.height <= room then
    layout.row = self.line
  elseif self.line > layout.height + 2 then
    layout.row = self.line - layout.height - 3
  else
    layout.row = math.max(0, math.floor((room - layout.height) / 2))
  end
  vim.api.nvim_win_set_config(self.win, layout)
  vim.api.nvim_win_set_cursor(self.win, { 1, 0 })
end

--- Shows plain lines.
---@param title string
---@param lines string[]
function Float.message(title, lines)
  local text = {}
  for _, line in ipairs(lines) do
    vim.list_extend(text, ui.wrap({ { line } }, ui.measure()))
  end
  Float.new('wavelens-text', true):show(title, text)
end

return Float
