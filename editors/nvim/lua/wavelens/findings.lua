--- Leads findings whose source is not at hand to the listing. Each gets a buffer that stands for its instruction.
local M = {}

local scheme = 'wavelens-finding://'

--- The place in the listing for each such buffer's name.
---@type table<string, table>
local places = {}

---@param buf integer
local function lead_to_listing(buf)
  local where = places[vim.api.nvim_buf_get_name(buf)]
  if vim.api.nvim_get_current_buf() ~= buf or not where then
    return
  end
  local before = vim.fn.bufnr('#')
  if before > 0 and not places[vim.api.nvim_buf_get_name(before)] then
    vim.cmd.buffer(before)
  else
    vim.cmd.enew()
  end
  local server = require('wavelens.session').require_server()
  if server then
    require('wavelens.views.listing').show_at(server, where)
  end
end

--- Makes a server's handler of `textDocument/publishDiagnostics`.
---@return lsp.Handler
function M.handler()
  local group = vim.api.nvim_create_augroup('wavelens-findings', {})
  vim.api.nvim_create_autocmd('BufReadCmd', {
    group = group,
    pattern = scheme .. '*',
    callback = function(event)
      vim.bo[event.buf].buftype = 'nofile'
    end,
  })
  vim.api.nvim_create_autocmd('BufEnter', {
    group = group,
    pattern = scheme .. '*',
    callback = vim.schedule_wrap(function(event)
      lead_to_listing(event.buf)
    end),
  })
  --- For each URI that the server publishes for, those that got its findings.
  ---@type table<string, string[]>
  local used = {}
  return function(err, result, context, ...)
    local by_uri = {}
    for _, uri in ipairs(used[result.uri] or {}) do
      by_uri[uri] = {}
    end
    local now = {}
    for _, diagnostic in ipairs(result.diagnostics) do
      local uri = result.uri
      if diagnostic.data then
        uri = scheme .. diagnostic.data.name
        places[uri] = diagnostic.data.where
      end
      by_uri[uri], now[uri] = by_uri[uri] or {}, true
      table.insert(by_uri[uri], diagnostic)
    end
    used[result.uri] = vim.tbl_keys(now)
    for uri, diagnostics in pairs(by_uri) do
      vim.lsp.handlers[context.method](err, { uri = uri, diagnostics = diagnostics }, context, ...)
    end
  end
end

return M
