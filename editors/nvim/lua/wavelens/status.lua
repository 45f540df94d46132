--- Says what the server has found, briefly for a status line and in full for a window.
local Float = require('wavelens.float')
local session = require('wavelens.session')

local M = {}

--- Words an age as the server's `age` does, since both appear in the same window.
---@param modified number Seconds since 1970.
---@return string
local function age(modified)
  local seconds = os.time() - modified
  if seconds < 60 then
    return 'just now'
  elseif seconds < 3600 then
    return ('%d min ago'):format(math.floor(seconds / 60))
  elseif seconds < 2 * 86400 then
    return ('%d h ago'):format(math.floor(seconds / 3600))
  end
  return ('%d days ago'):format(math.floor(seconds / 86400))
end

---@param status wavelens.Status
---@return string
function M.brief(status)
  local parts = { status.text }
  if status.modified then
    table.insert(parts, age(status.modified))
  end
  -- Until a capture is shown, the server's own text says that it is loading.
  if status.state == 'loading' and status.modified then
    table.insert(parts, 'loading')
  end
  if #status.problems > 0 then
    table.insert(parts, ('%d problem%s'):format(#status.problems, #status.problems == 1 and '' or 's'))
  end
  if not session.is_visible() then
    table.insert(parts, 'hidden')
  end
  return table.concat(parts, ' · ')
end

---@return string
function M.line()
  local server = session.current()
  local status = server and server.status
  if server and server.failure then
    return 'wavelens: not running'
  end
  -- Most C++ and Python projects will never have a capture, so only HIP files are told that there is none.
  if not status or (status.captures + status.builds + #status.problems == 0 and vim.fn.expand('%:e') ~= 'hip') then
    return ''
  end
  -- Some status line plugins would run a `%{…}` in a kernel's name.
  return 'wavelens: ' .. M.brief(status):gsub('%%', '％')
end

---@param server wavelens.Server
function M.show(server)
  local status = assert(server.status)
  local lines = vim.list_extend({}, status.detail)
  vim.list_extend(lines, { '', 'Workspace: ' .. (server.root and vim.fn.fnamemodify(server.root, ':~') or 'none') })
  for _, problem in ipairs(status.problems) do
    vim.list_extend(lines, { '', vim.fn.fnamemodify(problem.path, ':~:.'), '  ' .. problem.message })
  end
  Float.message(M.brief(status), lines)
end

return M
