--- Highlight groups. They are default links, so they follow the colour scheme and yield to the user's own.
local M = {}

local links = {
  WavelensHeat0 = 'Comment',
  WavelensHeat1 = 'DiagnosticHint',
  WavelensHeat2 = 'DiagnosticInfo',
  WavelensHeat3 = 'DiagnosticWarn',
  WavelensHeat4 = 'DiagnosticError',
  WavelensStale = 'NonText',
  WavelensLens = 'Comment',
  WavelensTitle = 'Title',
  WavelensMuted = 'Comment',
  WavelensCode = 'Identifier',
  WavelensCurrent = 'Special',
  WavelensLane = 'DiagnosticOk',
  WavelensLaneCollides = 'DiagnosticError',
  WavelensLaneGrid = 'NonText',
}

function M.define()
  for group, target in pairs(links) do
    vim.api.nvim_set_hl(0, group, { link = target, default = true })
  end
end

---@param heat integer
---@return string
function M.heat(heat)
  return 'WavelensHeat' .. math.max(0, math.min(heat, 4))
end

return M
