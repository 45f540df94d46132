--- The options of `setup()`.
local M = {}

---@class wavelens.Options
---@field cmd? string[] The server's command line.
---@field settings? table<string, any> The server's settings.
---@field autostart? boolean|fun(buf: integer): boolean Whether opening a buffer starts the server.
---@field root? string|fun(path: string): string? The folder to search for captures.
---@field lenses? 'above'|'eol'|false Where the figures of kernels and scopes go.
---@field heat_numbers? boolean Whether hot lines get coloured line numbers.
---@field heat_lines? boolean Whether the hottest lines get a tinted background.

---@class wavelens.Config: wavelens.Options
---@field cmd string[]
---@field settings table<string, any>
local defaults = {
  cmd = { 'wavelens', 'serve' },
  settings = {},
  autostart = true,
  lenses = 'above',
  heat_numbers = true,
  heat_lines = true,
}

---@param ... string
---@return fun(value: any): boolean
local function of_type(...)
  local types = { ... }
  return function(value)
    return vim.list_contains(types, type(value))
  end
end

---@type table<string, { wanted: string, accepts: fun(value: any): boolean }>
local rules = {
  cmd = {
    wanted = "a list such as { 'wavelens', 'serve' }",
    accepts = function(value)
      return type(value) == 'table' and #value > 0 and vim.iter(value):all(of_type('string'))
    end,
  },
  settings = { wanted = 'a table', accepts = of_type('table') },
  autostart = { wanted = 'true, false or a function', accepts = of_type('boolean', 'function') },
  root = { wanted = 'a path or a function', accepts = of_type('string', 'function') },
  lenses = {
    wanted = "'above', 'eol' or false",
    accepts = function(value)
      return value == 'above' or value == 'eol' or value == false
    end,
  },
  heat_numbers = { wanted = 'true or false', accepts = of_type('boolean') },
  heat_lines = { wanted = 'true or false', accepts = of_type('boolean') },
}

M.options = defaults

--- By workspace, what `:Wavelens compile` has made of `compileOnSave`.
---@type table<string, boolean?>
M.compiling = {}

--- What was wrong with the options, for `:checkhealth`.
---@type string[]
M.mistakes = {}

--- A bad option is reported and keeps its default, so that a slip does not abort the user's `init.lua`.
---@param given wavelens.Options
---@return boolean changed
function M.set(given)
  local options = vim.deepcopy(defaults)
  M.mistakes = {}
  for name, value in vim.spairs(given) do
    if not rules[name] then
      table.insert(M.mistakes, ('there is no option `%s`; server settings go in `settings`'):format(name))
    elseif not rules[name].accepts(value) then
      table.insert(M.mistakes, ('the option `%s` must be %s'):format(name, rules[name].wanted))
    else
      options[name] = vim.deepcopy(value)
    end
  end
  for _, mistake in ipairs(M.mistakes) do
    require('wavelens.ui').warn(mistake)
  end
  local changed = not vim.deep_equal(options, M.options)
  M.options = options
  return changed
end

--- The server's command line, with `~` expanded in the program's path.
---@return string[]
function M.command()
  local cmd = vim.deepcopy(M.options.cmd)
  cmd[1] = vim.startswith(cmd[1], '~') and vim.fs.normalize(cmd[1]) or cmd[1]
  return cmd
end

--- The server's program, with another argument in the place of `serve`.
---@param argument string
---@return string[]
function M.command_for(argument)
  local cmd = M.command()
  cmd[cmd[#cmd] == 'serve' and #cmd or #cmd + 1] = argument
  return cmd
end

--- The settings without empty tables, which Lua would send as lists even where an object is wanted.
---@param folder? string The server's workspace.
---@return table<string, any>
function M.server_settings(folder)
  local settings = vim.empty_dict()
  local toggled = { compileOnSave = M.compiling[folder or ''] }
  for name, value in pairs(vim.tbl_extend('force', M.options.settings, toggled)) do
    if type(value) ~= 'table' or next(value) then
      settings[name] = value
    end
  end
  return settings
end

return M
