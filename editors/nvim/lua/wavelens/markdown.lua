--- Styles the little Markdown that hovers use, because some builds of Neovim 0.10 come without a Markdown parser.
local ui = require('wavelens.ui')

local M = {}

---@param line string
---@param base? string The highlight of ordinary text.
---@return wavelens.Span[]
local function spans_of(line, base)
  local spans, at, bold = {}, 1, false
  while at <= #line do
    local style = bold and 'WavelensTitle' or base
    local ticks = line:match('^`+', at)
    local close = ticks and line:find(ticks, at + #ticks, true)
    if close then
      local code = line:sub(at + #ticks, close - 1)
      table.insert(spans, { code:match('^ (.*) $') or code, style or 'WavelensCode' })
      at = close + #ticks
    elseif line:find('^%*%*', at) then
      bold, at = not bold, at + 2
    elseif line:find('^\\%p', at) then
      table.insert(spans, { line:sub(at + 1, at + 1), style })
      at = at + 2
    else
      local run = line:match('^.[^`*\\]*', at)
      table.insert(spans, { run, style })
      at = at + #run
    end
  end
  return spans
end

---@param source string
---@return wavelens.Text
function M.render(source)
  local text, fence = {}, nil
  for _, line in ipairs(vim.split(source, '\n', { trimempty = true })) do
    local ticks = line:match('^(```+)[^`]*$')
    if ticks and not fence then
      fence = ticks
    elseif ticks and #ticks >= #fence then
      fence = nil
    elseif fence then
      table.insert(text, { { line } })
    elseif line:match('^%-%-%-+$') then
      table.insert(text, { { ('─'):rep(40), 'WavelensMuted' } })
    else
      local heading = line:match('^#+ (.*)')
      vim.list_extend(text, ui.wrap(spans_of(heading or line, heading and 'WavelensTitle'), ui.measure()))
    end
  end
  return text
end

return M
