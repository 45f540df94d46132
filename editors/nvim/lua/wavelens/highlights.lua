--- Highlight groups. They are default links, so they follow the colour scheme and yield to the user's own.
local M = {}

local links = {
  WavelensHeat0 = 'Comment',
  WavelensHeat1 = 'DiagnosticHint',
  WavelensHeat2 = 'DiagnosticInfo',
  WavelensHeat3 = 'DiagnosticWarn',
  WavelensHeat4 = 'DiagnosticError',
  WavelensStale = 'Comment',
  WavelensLens = 'Comment',
  WavelensTitle = 'Title',
  WavelensMuted = 'Comment',
  WavelensCode = 'Identifier',
  WavelensCurrent = 'Special',
  WavelensLane = 'DiagnosticOk',
  WavelensLaneCollides = 'DiagnosticError',
  WavelensLaneGrid = 'NonText',
  WavelensMatrix = 'DiagnosticInfo',
  WavelensVector = 'DiagnosticOk',
  WavelensGlobal = 'DiagnosticError',
  WavelensLds = 'Normal',
  WavelensBarrier = 'DiagnosticWarn',
  WavelensLit = 'Search',
  WavelensAwaited = 'IncSearch',
  WavelensMeasured = 'Visual',
  WavelensLink = 'Underlined',
  WavelensVerdict = 'Title',
  WavelensBar = 'DiagnosticInfo',
  WavelensMarked = 'DiagnosticWarn',
  WavelensFastest = 'DiagnosticOk',
}

--- A wait has the colour of its operation.
local states = {
  matrix = 'WavelensMatrix',
  vector = 'WavelensVector',
  global = 'WavelensGlobal',
  scratch = 'WavelensGlobal',
  ['load-wait'] = 'WavelensGlobal',
  ['store-wait'] = 'WavelensGlobal',
  ['atomic-wait'] = 'WavelensGlobal',
  ['scratch-wait'] = 'WavelensGlobal',
  lds = 'WavelensLds',
  ['lds-wait'] = 'WavelensLds',
  barrier = 'WavelensBarrier',
}

--- How much of its heat's colour goes into the background of a line.
local tints = { [3] = 0.05, [4] = 0.11 }

--- The colours that `define_tints` last set. A group with any other colour is the user's, and is left alone.
---@type table<string, integer?>
local tinted = {}

---@param group string
---@return vim.api.keyset.get_hl_info
local function colours(group)
  return vim.api.nvim_get_hl(0, { name = group, link = false })
end

---@param ground integer
---@param colour integer
---@param amount number
---@return integer
local function blend(ground, colour, amount)
  local mixed = 0
  for _, channel in ipairs({ 0x10000, 0x100, 0x1 }) do
    local from, to = math.floor(ground / channel) % 256, math.floor(colour / channel) % 256
    mixed = mixed + math.floor(from + (to - from) * amount + 0.5) * channel
  end
  return mixed
end

--- No standard group is a faint warm background, so these are mixed. A transparent scheme gets none.
local function define_tints()
  local ground = colours('Normal').bg
  for heat, amount in pairs(tints) do
    local group, colour = 'WavelensLine' .. heat, colours(M.heat(heat)).fg
    local present = vim.api.nvim_get_hl(0, { name = group })
    if vim.tbl_isempty(present) or (present.bg and present.bg == tinted[group]) then
      tinted[group] = ground and colour and blend(ground, colour, amount)
      vim.api.nvim_set_hl(0, group, { bg = tinted[group] })
    end
  end
end

function M.define()
  for group, target in pairs(links) do
    vim.api.nvim_set_hl(0, group, { link = target, default = true })
  end
  define_tints()
  local group = vim.api.nvim_create_augroup('wavelens.highlights', {})
  -- This is deferred so that it sees the user's own changes to the scheme.
  local redefine = vim.schedule_wrap(define_tints)
  vim.api.nvim_create_autocmd({ 'ColorScheme', 'VimEnter' }, { group = group, callback = redefine })
  vim.api.nvim_create_autocmd('OptionSet', { group = group, pattern = 'background', callback = redefine })
end

--- The background for a line, when it is hot enough to have one.
---@param heat integer
---@return string?
function M.tint(heat)
  return tints[heat] and 'WavelensLine' .. heat
end

---@param state string Of the timeline.
---@return string
function M.state(state)
  return states[state] or 'WavelensMuted'
end

---@param heat integer
---@return string
function M.heat(heat)
  return 'WavelensHeat' .. math.max(0, math.min(heat, 4))
end

return M
