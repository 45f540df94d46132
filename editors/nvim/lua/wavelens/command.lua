--- `:Wavelens` and its completion.
local Float = require('wavelens.float')
local config = require('wavelens.config')
local export = require('wavelens.export')
local hover = require('wavelens.views.hover')
local listing = require('wavelens.views.listing')
local lists = require('wavelens.views.lists')
local overview = require('wavelens.views.overview')
local session = require('wavelens.session')
local status = require('wavelens.status')
local timeline = require('wavelens.views.timeline')
local ui = require('wavelens.ui')

local M = {}

--- `fargs` holds the subcommand and its arguments.
---@alias wavelens.Call vim.api.keyset.create_user_command.command_args

---@class wavelens.Subcommand
---@field run? fun(server: wavelens.Server, call: wavelens.Call)
---@field run_alone? fun() Replaces `run` in a subcommand that needs no running server.
---@field choices? string[] The values that its first argument can take.
---@field takes_file? boolean Whether its second argument is a file.

--- `:Wavelens` alone. Captures with no source to put numbers on get the overview.
---@param server wavelens.Server
local function greet(server)
  local is_sourceless = server.status.captures > 0 and #server.status.files == 0 and #server.status.problems == 0
  return (is_sourceless and overview.show or status.show)(server)
end

---@param server wavelens.Server
local function schedule(server)
  server:ask('wavelens/schedule', ui.where(), function(result)
    local text = vim.tbl_map(function(line)
      return { { line } }
    end, vim.split(result.text, '\n'))
    Float.new('wavelens-text', false):show(result.title, text)
  end)
end

---@param server wavelens.Server
---@param call wavelens.Call
local function cost(server, call)
  local document = ui.where().textDocument
  if not document then
    return ui.say('this buffer is not a file')
  end
  local range = { start = { line = call.line1 - 1, character = 0 }, ['end'] = { line = call.line2, character = 0 } }
  server:ask('wavelens/selection', { textDocument = document, range = range }, function(result)
    ui.say(result.text)
  end)
end

---@param server wavelens.Server
local function rescan(server)
  server:ask('workspace/executeCommand', { command = 'wavelens.server.rescan' }, function() end)
end

--- Runs the program that `cmd` names, which need not be on PATH.
---@param server wavelens.Server
local function doctor(server)
  local show = vim.schedule_wrap(function(ran)
    Float.message('wavelens doctor', vim.split(ran.stdout .. ran.stderr, '\n', { trimempty = true }))
  end)
  vim.system(config.command_for('doctor'), { cwd = server.root, text = true }, show)
end

--- A server takes this setting only when it starts.
---@param server wavelens.Server
local function compile(server)
  if not server.root then
    return ui.warn(session.no_workspace)
  end
  local on = not config.server_settings(server.root).compileOnSave
  config.compiling[server.root] = on
  session.restart(server)
  ui.say(('compiling on save is %s in this workspace'):format(on and 'on' or 'off'))
end

local function restart()
  session.restart()
  session.require_server()
end

--- A subcommand that passes one fixed argument.
---@generic T
---@param action fun(server: wavelens.Server, argument: T)
---@param argument? T
---@return wavelens.Subcommand
local function with(action, argument)
  return {
    run = function(server)
      action(server, argument)
    end,
  }
end

---@type table<string, wavelens.Subcommand>
local subcommands = {
  baseline = { run = lists.baseline },
  captures = { run = lists.captures },
  compile = { run = compile },
  cost = { run = cost },
  doctor = { run = doctor },
  export = {
    choices = vim.tbl_map(function(format)
      return format.label
    end, export.formats),
    takes_file = true,
    run = function(server, call)
      export.run(server, call.fargs[2], call.fargs[3], call.bang)
    end,
  },
  hot = with(lists.pick, 'hot'),
  hover = { run = hover.show },
  instructions = { run = listing.instructions },
  lanes = { run = listing.lanes },
  next = with(listing.step, 1),
  overview = with(overview.show),
  prev = with(listing.step, -1),
  quickfix = {
    choices = { 'hot', 'scopes' },
    run = function(server, call)
      lists.quickfix(server, call.fargs[2] or 'hot')
    end,
  },
  rescan = { run = rescan },
  restart = { run_alone = restart },
  schedule = { run = schedule },
  scopes = with(lists.pick, 'scopes'),
  status = { run = status.show },
  summary = with(overview.show),
  timeline = { run = timeline.show },
  toggle = { run_alone = session.toggle },
  tree = { run = listing.tree },
}

local names = vim.fn.sort(vim.tbl_keys(subcommands))

---@param words string[]
---@return string? mistake
local function check(words)
  local subcommand = subcommands[words[1]]
  if not subcommand then
    return ('there is no `%s`; try %s'):format(words[1], table.concat(names, ', '))
  elseif #words > 1 + (subcommand.choices and 1 or 0) + (subcommand.takes_file and 1 or 0) then
    return ('too many arguments for `%s`'):format(words[1])
  elseif words[2] and not vim.list_contains(subcommand.choices, words[2]) then
    return ('`%s` takes one of %s'):format(words[1], table.concat(subcommand.choices, ', '))
  end
end

---@param call wavelens.Call
function M.run(call)
  call.fargs[1] = call.fargs[1] or (call.range > 0 and 'cost' or nil)
  local mistake, subcommand = call.fargs[1] and check(call.fargs), subcommands[call.fargs[1]] or { run = greet }
  if mistake then
    return ui.warn(mistake)
  elseif subcommand.run_alone then
    return subcommand.run_alone()
  end
  local server = session.require_server()
  if server then
    server:when_loaded(function()
      subcommand.run(server, call)
    end)
  end
end

---@param lead string The word being completed.
---@param line string The command line up to the cursor.
---@return string[]
function M.complete(lead, line)
  local before = vim.split(line:sub(1, #line - #lead):match('Wa%a*!?(.*)') or '', '%s+', { trimempty = true })
  local subcommand = subcommands[before[1]] or {}
  if #before == 2 and subcommand.takes_file then
    return vim.fn.getcompletion(lead, 'file')
  end
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, #before == 0 and names or #before == 1 and subcommand.choices or {})
end

return M
