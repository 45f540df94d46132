--- Writes the capture for another tool.
local ui = require('wavelens.ui')

local M = {}

---@type { label: string, detail: string, extension: string }[]
M.formats = {
  { label = 'perfetto', detail = 'timeline for Perfetto', extension = 'pftrace' },
  { label = 'chrome', detail = 'timeline as trace-event JSON', extension = 'trace.json' },
  { label = 'speedscope', detail = 'flame graph for speedscope', extension = 'speedscope.json' },
  { label = 'folded', detail = 'folded stacks for flame graph tools', extension = 'folded' },
  { label = 'addresses', detail = 'lane addresses as JSON', extension = 'addresses.json' },
}

--- Asks for whichever of the format and the file is not given.
---@param server wavelens.Server
---@param name? string The format.
---@param file? string
---@param overwrite boolean
function M.run(server, name, file, overwrite)
  local where = ui.where()

  ---@param format string
  ---@param path? string
  local function write(format, path)
    if not path or path == '' then
      return
    end
    local output = vim.fn.fnamemodify(path, ':p')
    if vim.uv.fs_stat(output) and not overwrite then
      return ui.warn(('%s exists; `:Wavelens! export` overwrites it'):format(path))
    end
    server:ask('wavelens/export', vim.tbl_extend('force', where, { format = format, output = output }), function(result)
      ui.say('wrote ' .. vim.fn.fnamemodify(result.path, ':~:.'))
    end)
  end

  local function with_format(format)
    if file then
      return write(format.label, file)
    end
    vim.ui.input(
      { prompt = 'Export to: ', default = 'wavelens.' .. format.extension, completion = 'file' },
      function(path)
        write(format.label, path)
      end
    )
  end

  if not name then
    return ui.pick('Export format', M.formats, with_format)
  end
  with_format(vim.iter(M.formats):find(function(format)
    return format.label == name
  end))
end

return M
