--- Messages, jumps, pickers and styled text: what the views have in common.
local M = {}

---@alias wavelens.Span { [1]: string, [2]: string?, link: wavelens.Link? } Text and its highlight group.
---@alias wavelens.Text wavelens.Span[][] Lines of spans.

local namespace = vim.api.nvim_create_namespace('wavelens.text')

---@param message string
function M.say(message)
  vim.notify('wavelens: ' .. message, vim.log.levels.INFO)
end

---@param message string
function M.warn(message)
  vim.notify('wavelens: ' .. message, vim.log.levels.WARN)
end

--- The cursor's place and the kernel in focus, as the protocol's `Where`. In the tree, the place is the row's kernel.
---@return { kernel?: string, focus?: string, textDocument?: lsp.TextDocumentIdentifier, line?: integer }
function M.where()
  local buf = vim.api.nvim_get_current_buf()
  local focus = (require('wavelens.focus').subject or {}).kernel
  if not require('wavelens.root').file(buf) then
    return { kernel = (vim.b[buf].wavelens_kernels or {})[vim.fn.line('.')], focus = focus }
  end
  return { textDocument = { uri = vim.uri_from_bufnr(buf) }, line = vim.fn.line('.') - 1, focus = focus }
end

--- Shows a line in the current window. CTRL-O comes back.
---@param uri string
---@param line integer From 0.
function M.jump(uri, line)
  vim.cmd("normal! m'")
  local buf = vim.fn.bufadd(vim.fn.fnamemodify(vim.uri_to_fname(uri), ':.'))
  if buf ~= vim.api.nvim_get_current_buf() then
    vim.bo[buf].buflisted = true
    local opened, err = pcall(vim.cmd.buffer, { count = buf, mods = { keepjumps = true } })
    if not opened then
      return M.warn(tostring(err):match('E%d+:.*') or tostring(err))
    end
  end
  vim.api.nvim_win_set_cursor(0, { math.min(line + 1, vim.api.nvim_buf_line_count(buf)), 0 })
  vim.cmd('normal! ^zv')
end

---@param text string
---@param width integer
---@return string
function M.pad(text, width)
  return text .. (' '):rep(width - vim.fn.strdisplaywidth(text))
end

--- Cuts the middle out of a name, since its end has the template arguments.
---@param name string
---@param most integer
---@return string
function M.abridge(name, most)
  local length, head = vim.fn.strchars(name), math.floor(most / 3)
  if length <= most then
    return name
  end
  return vim.fn.strcharpart(name, 0, head) .. '…' .. vim.fn.strcharpart(name, length - (most - head - 1))
end

---@param texts string[]
---@return integer
function M.widest(texts)
  return vim.fn.max(vim.tbl_map(vim.fn.strdisplaywidth, texts))
end

--- `vim.ui.select`, with the details in a column and one screen line for each entry.
---@generic T: { label: string, detail: string }
---@param prompt string
---@param entries T[]
---@param on_choice fun(entry: T)
function M.pick(prompt, entries, on_choice)
  local room = math.max(vim.o.columns - 6, 20)
  local labels = vim.tbl_map(function(entry)
    return entry.label
  end, entries)
  local width = math.min(M.widest(labels), math.floor(room * 2 / 3))
  vim.ui.select(entries, {
    prompt = prompt,
    kind = 'wavelens',
    format_item = function(entry)
      local text = M.pad(entry.label, width) .. '  ' .. entry.detail
      return vim.fn.strchars(text) > room and vim.fn.strcharpart(text, 0, room - 1) .. '…' or text
    end,
  }, function(entry)
    if entry then
      on_choice(entry)
    end
  end)
end

---@param text wavelens.Text
---@return string[]
function M.plain(text)
  return vim.tbl_map(function(spans)
    return table.concat(vim.tbl_map(function(span)
      return span[1]
    end, spans))
  end, text)
end

--- Breaks a line at spaces, so that a long sentence does not stretch its window.
---@param spans wavelens.Span[]
---@param width integer
---@return wavelens.Text
function M.wrap(spans, width)
  local text, used, gap = { {} }, 0, ''
  for _, span in ipairs(spans) do
    for spaces, word in span[1]:gmatch('( *)([^ ]*)') do
      gap = gap .. spaces
      if word ~= '' then
        if used > 0 and gap ~= '' and used + vim.fn.strdisplaywidth(gap .. word) > width then
          table.insert(text, {})
          used, gap = 0, ''
        end
        -- A link's highlight and extent begin at its word.
        local part = vim.tbl_extend('force', span, { word })
        vim.list_extend(text[#text], { { gap, not span.link and span[2] or nil }, part })
        used, gap = used + vim.fn.strdisplaywidth(gap .. word), ''
      end
    end
  end
  return text
end

--- The width at which prose is wrapped.
---@return integer
function M.measure()
  return math.min(100, vim.o.columns - 6)
end

--- Keeps a window's text off its border.
---@param text wavelens.Text
---@return wavelens.Text
function M.inset(text)
  return vim.tbl_map(function(spans)
    return vim.list_extend(vim.list_extend({ { ' ' } }, spans), { { ' ' } })
  end, text)
end

--- Replaces a read-only buffer's content.
---@param buf integer
---@param text wavelens.Text
function M.fill(buf, text)
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, M.plain(text))
  vim.bo[buf].modifiable = false
  for row, spans in ipairs(text) do
    local column = 0
    for _, span in ipairs(spans) do
      if span[2] then
        vim.api.nvim_buf_set_extmark(
          buf,
          namespace,
          row - 1,
          column,
          { end_col = column + #span[1], hl_group = span[2] }
        )
      end
      column = column + #span[1]
    end
  end
end

--- Maps a key in one of our own buffers.
---@param buf integer
---@param key string
---@param description string
---@param action fun()
function M.map(buf, key, description, action)
  vim.keymap.set('n', key, action, { buffer = buf, nowait = true, desc = description })
end

--- A buffer that lives as long as its window, and closes with `q`.
---@param filetype string
---@return integer
function M.scratch(filetype)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.bo[buf].bufhidden = 'wipe'
  vim.bo[buf].filetype = filetype
  M.map(buf, 'q', 'Close', function()
    vim.api.nvim_buf_delete(buf, { force = true })
  end)
  return buf
end

return M
