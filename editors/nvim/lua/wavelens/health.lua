--- `:checkhealth wavelens`.
local config = require('wavelens.config')
local session = require('wavelens.session')
local status = require('wavelens.status')

local M = {}

local function check_installation()
  vim.health.start('Installation')
  if vim.fn.exists('#wavelens#FileType') == 1 then
    vim.health.ok('setup() has been called')
  else
    vim.health.warn('setup() has not been called', "Add `require('wavelens').setup()` to your configuration.")
  end
  for _, mistake in ipairs(config.mistakes) do
    vim.health.error(mistake)
  end

  local cmd = config.command_for('--version')
  if vim.fn.executable(cmd[1]) == 0 then
    return vim.health.error(('cannot run `%s`'):format(cmd[1]), 'Install it, or set `cmd`. See :help wavelens-install')
  end
  local version = vim.system(cmd, { text = true }):wait(10000)
  if version.code == 0 then
    vim.health.ok(('%s at %s'):format(vim.trim(version.stdout), vim.fn.exepath(cmd[1])))
  else
    vim.health.error(('`%s` failed: %s'):format(table.concat(cmd, ' '), vim.trim(version.stderr or '')))
  end
end

---@param server wavelens.Server
local function check_server(server)
  vim.health.start('Workspace ' .. (server.root or 'of `traceDirs` alone'))
  if server.failure then
    return vim.health.error(server.failure, 'Its log is ' .. require('vim.lsp.log').get_filename())
  elseif not server.status then
    return vim.health.info('starting')
  elseif server.status.captures + server.status.builds == 0 then
    vim.health.warn('no capture', table.concat(server.status.detail, '\n'))
  else
    vim.health.ok(status.brief(server.status))
    vim.iter(server.status.detail):each(vim.health.info)
  end
  for _, problem in ipairs(server.status.problems) do
    vim.health.warn(vim.fn.fnamemodify(problem.path, ':~:.'), problem.message)
  end
end

function M.check()
  check_installation()
  vim.iter(session.servers):each(check_server)
  if #session.servers == 0 then
    vim.health.start('Workspace')
    vim.health.info('No server is running. One starts when you open a C, C++, HIP or Python file, or run :Wavelens.')
    vim.health.info('Note that ' .. session.no_workspace)
  end
end

return M
