--- One running `wavelens serve`, and the differences between the LSP clients of Neovim's versions.
local config = require('wavelens.config')
local root = require('wavelens.root')
local ui = require('wavelens.ui')

local modern = vim.fn.has('nvim-0.11') == 1

--- Milliseconds of loading that a command waits for.
local patience = 1500

---@class wavelens.Server
---@field root? string Without one, only `traceDirs` is searched.
---@field id? integer The id of the LSP client.
---@field status? wavelens.Status
---@field failure? string Why it is not running.
---@field pins wavelens.Pin[] They outlast the process, so that the next can be given them.
---@field remembered string[] The baselines that only this process has.
---@field package pending table<string, { id: integer? }?> The request that each view is waiting for.
---@field package files table<string, true>
---@field package waiting fun()[]
---@field package spell? table Identifies the load in progress, so that an earlier load's timer does nothing.
---@field package is_slow? boolean Whether that load has taken longer than `patience`.
---@field package inherits? boolean Whether `pins` are still to be set.
---@field package stopping? boolean
local Server = {}
Server.__index = Server

--- From 0.12, JSON's null arrives as `vim.NIL`, which is true in a condition.
---@param value any
---@return any
local function without_nulls(value)
  if type(value) == 'table' then
    for key, item in pairs(value) do
      value[key] = without_nulls(item)
    end
  end
  if value ~= vim.NIL then
    return value
  end
end

---@param folder? string
---@param on_change fun(server: wavelens.Server) Called when what the server shows has changed, or it has died.
---@return wavelens.Server
function Server.start(folder, on_change)
  local self =
    setmetatable({ root = folder, files = {}, waiting = {}, pins = {}, remembered = {}, pending = {} }, Server)
  local cmd = config.command()
  if vim.fn.executable(cmd[1]) == 0 then
    self.failure = ('cannot run `%s`; see :help wavelens-install'):format(cmd[1])
    return self
  end

  local settings = config.server_settings(folder)
  ---@type vim.lsp.ClientConfig
  local client = {
    name = 'wavelens',
    cmd = cmd,
    root_dir = folder,
    settings = { wavelens = settings },
    -- Neovim draws only the first answer for a line, so standard hints would hide clangd's or be hidden by them.
    init_options = vim.tbl_extend('force', settings, {
      client = { inlayHints = false, codeLens = false, links = false },
    }),
    flags = { debounce_text_changes = 50, exit_timeout = false },
    handlers = {
      ['textDocument/publishDiagnostics'] = require('wavelens.findings').handler(),
      ['wavelens/status'] = function(_, status)
        if not self.stopping then
          self:update(without_nulls(status), on_change)
        end
      end,
    },
    on_exit = vim.schedule_wrap(function(code, signal)
      if not self.stopping and vim.v.exiting == vim.NIL then
        local how = signal ~= 0 and ('signal %d'):format(signal) or ('status %d'):format(code)
        self.failure = ('the server ended with %s; try `:Wavelens restart`'):format(how)
        self.status, self.files, self.waiting = nil, {}, {}
        -- This is deferred once more, or Neovim's own message about the exit would replace ours.
        vim.schedule(function()
          on_change(self)
        end)
      end
    end),
  }
  if modern then
    self.id = vim.lsp.start(client, {
      attach = false,
      reuse_client = function()
        return false
      end,
    })
  else
    client.handlers['textDocument/hover'] = function(_, result, context)
      if result then
        require('wavelens.views.hover').merge(self, context)
      end
    end
    client.flags.allow_incremental_sync = false -- See `share_encoding`.
    self.id = vim.lsp.start_client(client) ---@diagnostic disable-line: deprecated
  end
  self.failure = not self.id and ('`%s` did not start'):format(cmd[1]) or nil
  return self
end

---@package
---@param status wavelens.Status
---@param on_change fun(server: wavelens.Server)
function Server:update(status, on_change)
  if not self.status or not vim.deep_equal(status.files, self.status.files) then
    self.files = {}
    for _, path in ipairs(status.files) do
      self.files[root.resolve(path)] = true
    end
  end
  if status.state == 'ready' then
    self.spell, self.is_slow = nil, false
  elseif not self.spell then
    local spell = {}
    self.spell = spell
    vim.defer_fn(function()
      if self.spell == spell then
        self.is_slow = true
        self:resume()
      end
    end, patience)
  end
  self.status, self.remembered = status, status.remembered
  self:track_pins()
  on_change(self)
  self:resume()
end

--- Takes over the pins of a server that was stopped. They are set once this one has found its captures.
---@param old wavelens.Server
function Server:inherit_pins(old)
  self.pins, self.inherits = old.pins, true
  if #old.remembered > 0 then
    ui.warn('the restart dropped a baseline that is no longer on disk: ' .. table.concat(old.remembered, ', '))
  end
end

---@package
function Server:track_pins()
  if not self.inherits then
    self.pins = self.status.pins
  elseif self.status.state == 'ready' then
    self.inherits = false
    for _, pin in ipairs(self.pins) do
      self:request(
        pin.baseline and 'wavelens/pinBaseline' or 'wavelens/pin',
        { capture = pin.capture },
        0,
        function(err)
          if err then
            ui.warn(('the restart unpinned %s, which is no longer on disk'):format(pin.name))
          end
        end
      )
    end
  end
end

---@package
function Server:resume()
  local waiting = self.waiting
  self.waiting = {}
  for _, action in ipairs(waiting) do
    self:when_loaded(action)
  end
end

--- Holds back a command until the captures are loaded. When that takes long, it goes ahead with their first figures.
---@param action fun()
function Server:when_loaded(action)
  if self.status and (self.status.state == 'ready' or (self.is_slow and #self.status.files > 0)) then
    action()
  else
    table.insert(self.waiting, action)
  end
end

--- Whether a capture names the file.
---@param path? string
---@return boolean
function Server:names(path)
  return self.files[path] == true
end

---@return vim.lsp.Client?
function Server:client()
  return self.id and not self.failure and vim.lsp.get_client_by_id(self.id) or nil
end

---@param buf integer
---@return boolean
function Server:is_attached(buf)
  return self:client() ~= nil and vim.lsp.buf_is_attached(buf, self.id)
end

--- Neovim 0.10 warns when a buffer's clients count columns differently, and sends them all one client's columns.
--- Adopting the other client's encoding is safe, because in 0.10 we send whole texts, and the server ignores columns.
---@param buf integer
function Server:share_encoding(buf)
  local ours = self:client()
  if modern or not ours then
    return
  end
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = buf })) do
    if client.id ~= ours.id then
      ours.offset_encoding = client.offset_encoding
    end
  end
end

--- Neovim first sends the pending edits of `buf`, so the answer is about its present text.
---@param method string
---@param params table
---@param buf integer
---@param on_reply fun(err?: lsp.ResponseError, result: any)
---@return integer? id
function Server:request(method, params, buf, on_reply)
  local client = self:client()
  if not client then
    return
  end
  local function handler(err, result)
    on_reply(err, without_nulls(result))
  end
  params = next(params) and params or vim.empty_dict()
  if modern then
    return (select(2, client:request(method, params, handler, buf)))
  end
  return (select(2, client.request(method, params, handler, buf))) ---@diagnostic disable-line: param-type-mismatch
end

--- Withdraws the request that a view is waiting for.
---@param view string
function Server:cancel(view)
  local client, id = self:client(), (self.pending[view] or {}).id
  self.pending[view] = nil
  if not (client and id and client.requests[id]) then
    return
  elseif modern then
    client:cancel_request(id)
  else
    client.cancel_request(id) ---@diagnostic disable-line: missing-parameter, param-type-mismatch
  end
end

--- Like `request`, for a view that has no use for any earlier answer.
---@param view string
---@param method string
---@param params table
---@param on_reply fun(err?: lsp.ResponseError, result: any)
function Server:latest(view, method, params, on_reply)
  self:cancel(view)
  local request = {}
  self.pending[view] = request
  request.id = self:request(method, params, vim.api.nvim_get_current_buf(), function(err, result)
    if self.pending[view] == request then
      self.pending[view] = nil
      on_reply(err, result)
    end
  end)
end

--- Sends a request on the user's behalf. When there is no answer, they are told why.
---@param method string
---@param params table
---@param on_result fun(result: any)
function Server:ask(method, params, on_result)
  self:request(method, params, vim.api.nvim_get_current_buf(), function(err, result)
    if err then
      ui.warn(err.message)
    elseif type(result) == 'table' and result.missing then
      ui.say(result.missing)
    else
      on_result(result)
    end
  end)
end

function Server:stop()
  self.stopping = true
  local client = self:client()
  if not client then
    return
  end
  for _, buf in ipairs(vim.tbl_keys(client.attached_buffers)) do
    vim.lsp.buf_detach_client(buf, client.id)
  end
  if modern then
    client:stop()
  else
    client.stop() ---@diagnostic disable-line: missing-parameter
  end
end

return Server
