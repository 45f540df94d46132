--- Pickers and quickfix lists: hot lines, hot scopes and captures.
local ui = require('wavelens.ui')

local M = {}

---@type table<string, { method: string, title: string }>
M.kinds = {
  hot = { method = 'wavelens/hotLines', title = 'Hot lines' },
  scopes = { method = 'wavelens/hotScopes', title = 'Hot scopes' },
}

---@param server wavelens.Server
---@param kind string
function M.pick(server, kind)
  -- The built-in picker prints every entry, and the hottest would scroll off the screen.
  local limit = math.max(vim.o.lines - 4, 10)
  server:ask(M.kinds[kind].method, { limit = limit }, function(result)
    ui.pick(M.kinds[kind].title, result.items, function(item)
      if item.location then
        ui.jump(item.location.uri, item.location.range.start.line)
      else
        ui.say('this has no place in a file on this computer; `:Wavelens instructions` needs none')
      end
    end)
  end)
end

---@param server wavelens.Server
---@param kind string
function M.quickfix(server, kind)
  server:ask(M.kinds[kind].method, { limit = 200 }, function(result)
    local items = vim.tbl_map(function(item)
      return {
        filename = item.location and vim.fn.fnamemodify(vim.uri_to_fname(item.location.uri), ':.'),
        lnum = item.location and item.location.range.start.line + 1,
        text = item.label .. '  ' .. item.detail,
      }
    end, result.items)
    vim.fn.setqflist({}, ' ', { title = 'wavelens: ' .. M.kinds[kind].title, items = items })
    vim.cmd('botright copen')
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
local function pin(server, method, prompt, automatic)
  server:ask('wavelens/captures', {}, function(result)
    local entries = { { label = automatic, detail = '', id = vim.NIL } }
    for _, capture in ipairs(result.captures) do
      table.insert(entries, { label = capture.label .. role(capture), detail = capture.detail, id = capture.id })
    end
    ui.pick(prompt, entries, function(entry)
      server:ask(method, { capture = entry.id }, function() end)
    end)
  end)
end

---@param server wavelens.Server
function M.captures(server)
  pin(server, 'wavelens/pin', 'Capture to show', 'Follow the newest')
end

---@param server wavelens.Server
function M.baseline(server)
  pin(server, 'wavelens/pinBaseline', 'Capture to compare with', 'Compare with the previous run')
end

return M
