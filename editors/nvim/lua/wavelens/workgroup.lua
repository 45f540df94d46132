--- Asks for a kernel's workgroup shape, which no build gives.
local config = require('wavelens.config')
local ui = require('wavelens.ui')

local M = {}

---@param text string
---@return integer[]?
local function parse(text)
  local sizes, threads = {}, 1
  for size in vim.gsplit(text, '[%s,x]+', { trimempty = true }) do
    table.insert(sizes, tonumber(size:match('^%d+$')) or 0)
    threads = threads * sizes[#sizes]
  end
  return #sizes >= 1 and #sizes <= 3 and threads >= 1 and threads <= 1024 and sizes or nil
end

--- The shape holds until Neovim ends, since a plugin does not write the user's configuration.
---@param kernel string Its key in the `workgroups` setting.
---@param servers wavelens.Server[]
function M.ask(kernel, servers)
  vim.ui.input({ prompt = 'Threads in a workgroup, such as 32,8: ' }, function(text)
    local sizes = text and parse(text)
    if not sizes then
      return text and ui.warn('expected one to three sizes, such as 32,8, that make 1 to 1,024 threads') or nil
    end
    local settings = config.options.settings
    settings.workgroups = vim.tbl_extend('force', settings.workgroups or {}, { [kernel] = sizes })
    for _, server in ipairs(servers) do
      local client = server:client()
      if client then
        client.settings.wavelens = config.server_settings(server.root)
        client.rpc.notify('workspace/didChangeConfiguration', { settings = client.settings })
      end
    end
    vim.cmd.redraw()
    ui.say(('to keep it, add to `settings`: workgroups = { [%q] = { %s } }'):format(kernel, table.concat(sizes, ', ')))
  end)
end

return M
