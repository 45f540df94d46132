--- What the server has found, for a status line and at length.
local Float = require('wavelens.float')
local session = require('wavelens.session')

local M = {}

---@param modified number Seconds since 1970.
---@return string
local function age(modified)
  local seconds = os.time() - modified
  for _, unit in ipairs({ { 86400, 'd' }, { 3600, 'h' }, { 60, 'min' } }) do
    if seconds >= unit[1] then
      return ('%d %s ago'):format(math.floor(seconds / unit[1]), unit[2])
    end
  end
  return 'just now'
end

---@param status wavelens.Status
---@return string
function M.brief(status)
  local parts = { status.text }
  if status.modified then
    table.insert(parts, age(status.modified))
  end
  if status.state == 'loading' and not status.text:lower():find('loading') then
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
  if not status or (status.captures == 0 and #status.problems == 0 and vim.fn.expand('%:e') ~= 'hip') then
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
