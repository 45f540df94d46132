--- The servers of this editor, one for each workspace, and the buffers that belong to them.
local Server = require('wavelens.server')
local config = require('wavelens.config')
local focus = require('wavelens.focus')
local marks = require('wavelens.marks')
local root = require('wavelens.root')
local ui = require('wavelens.ui')

local M = {}

--- A failed server stays here, so that it is not started again for every buffer.
---@type wavelens.Server[]
M.servers = {}

M.no_workspace = 'your home folder and those above it are never searched for captures. '
  .. 'Work in a folder below it, or set `root` or `settings.traceDirs` (:help wavelens-workspace)'

local visible = true

---@param buf integer
---@return wavelens.Server?
local function attached(buf)
  return vim.iter(M.servers):find(function(server)
    return server:is_attached(buf)
  end)
end

--- The server whose captures name the file, else the one with the nearest workspace around it.
---@param path string
---@return wavelens.Server?
local function covering(path)
  local best, best_rank = nil, 0
  for _, server in ipairs(M.servers) do
    local depth = server.root and root.contains(server.root, path) and #server.root or 0
    local rank = depth + (server:names(path) and 2 ^ 20 or 0)
    if rank > best_rank then
      best, best_rank = server, rank
    end
  end
  return best
end

--- Only files that a capture names are attached: elsewhere the editor is as it would be without wavelens. No capture
--- names an assembly file, and Triton's cache is searched only for open files, so the server has to be shown those.
---@param path string
---@param buf integer
---@return wavelens.Server?
local function wanting(path, buf)
  local server = covering(path)
  local is_compiled = server and config.server_settings(server.root).compileOnSave and root.is_compiled(path)
  if server and (server:names(path) or (server.status and (is_compiled or root.imports_triton(buf)))) then
    return server
  elseif not root.is_assembly(path) then
    return nil
  end
  local folder = root.find(path)
  server = server or vim.iter(M.servers):find(function(other)
    return other.root == folder
  end)
  return server and server.status and server.status.captures + server.status.builds > 0 and server or nil
end

---@param buf integer
local function draw(buf)
  local server = attached(buf)
  if not server then
    local path = root.file(buf)
    server = path and wanting(path, buf)
    if not (server and vim.lsp.buf_attach_client(buf, server.id)) then
      return marks.clear(buf)
    end
  end
  if visible then
    marks.refresh(server, buf)
  else
    marks.clear(buf)
  end
end

local function draw_all()
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buf) then
      draw(buf)
    end
  end
  vim.cmd.redrawstatus({ bang = true })
end

---@param server wavelens.Server
local function show_findings(server)
  if server:client() then
    vim.diagnostic.enable(visible, { ns_id = vim.lsp.diagnostic.get_namespace(server.id, false) })
  end
end

---@param server wavelens.Server
local function on_change(server)
  draw_all()
  focus.check(server)
  if server.failure then
    ui.warn(server.failure)
  end
  vim.api.nvim_exec_autocmds('User', { pattern = 'WavelensStatus', modeline = false })
end

---@param folder? string
---@return wavelens.Server?
local function start(folder)
  if not folder and not config.server_settings().traceDirs then
    return nil
  end
  local server = vim.iter(M.servers):find(function(other)
    return other.root == folder
  end)
  if not server then
    server = Server.start(folder, on_change)
    table.insert(M.servers, server)
    show_findings(server)
  end
  return server
end

---@param buf integer
local function on_open(buf)
  local path = root.file(buf)
  if not path then
    return
  end
  if not covering(path) and not root.is_system(path) and root.starts_server(buf) then
    local known = #M.servers
    local server = start(root.find(path))
    if server and server.failure and known == 0 then
      on_change(server)
    end
  end
  draw(buf)
end

--- Returns the server for the current buffer, if one has been started.
---@return wavelens.Server?
function M.current()
  local buf = vim.api.nvim_get_current_buf()
  local server = attached(buf)
  if server or #M.servers == 0 then
    return server
  end
  local path = root.file(buf)
  return path and covering(path) or covering(root.resolve(vim.fn.getcwd())) or M.servers[#M.servers]
end

--- The server for a command. It is started if need be, and the user is told when that cannot be done.
---@return wavelens.Server?
function M.require_server()
  local path = root.file(vim.api.nvim_get_current_buf())
  local is_elsewhere = path and not covering(path) and not root.is_system(path)
  local server = is_elsewhere and start(root.find(path)) or M.current() or start(root.find())
  if server and not server.failure then
    return server
  end
  ui.warn(server and server.failure or M.no_workspace)
end

---@param only? wavelens.Server The default is every server.
function M.restart(only)
  local old = only and { only } or M.servers
  M.servers = vim.tbl_filter(function(server)
    return not vim.list_contains(old, server)
  end, M.servers)
  for _, server in ipairs(old) do
    server:stop()
    local new = start(server.root)
    if new then
      new:inherit_pins(server)
    end
  end
  draw_all()
end

---@return boolean
function M.is_visible()
  return visible
end

function M.toggle()
  visible = not visible
  vim.iter(M.servers):each(show_findings)
  draw_all()
end

--- Follows buffers from now on, those already open included.
---@param options_changed boolean
function M.watch(options_changed)
  vim.lsp.commands['wavelens.setWorkgroup'] = function(command)
    require('wavelens.workgroup').ask(command.arguments[1].kernel, M.servers)
  end
  local group = vim.api.nvim_create_augroup('wavelens', {})
  vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile', 'BufFilePost', 'FileType' }, {
    group = group,
    -- This is deferred until the filetype is known and other plugins have marked their own buffers.
    callback = vim.schedule_wrap(function(event)
      on_open(event.buf)
    end),
  })
  vim.api.nvim_create_autocmd({ 'LspAttach', 'BufEnter' }, {
    group = group,
    callback = function(event)
      local server = attached(event.buf)
      if server then
        server:share_encoding(event.buf)
      end
    end,
  })
  vim.api.nvim_create_autocmd('LspNotify', {
    group = group,
    callback = function(event)
      if event.data.method ~= 'textDocument/didChange' and event.data.method ~= 'textDocument/didOpen' then
        return
      end
      local buf = vim.uri_to_bufnr(event.data.params.textDocument.uri)
      local server = attached(buf)
      if server and server.id == event.data.client_id then
        draw(buf)
      end
    end,
  })

  if options_changed then
    for _, server in ipairs(M.servers) do
      server:stop()
    end
    M.servers = {}
  end
  vim.schedule(function()
    vim.iter(vim.api.nvim_list_bufs()):each(on_open)
  end)
end

return M
