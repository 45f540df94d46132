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

---@param server wavelens.Server
---@param params table The kernel, the format and the capture.
---@param path? string
---@param overwrite boolean
local function write(server, params, path, overwrite)
  if not path or path == '' then
    return
  end
  local output = vim.fn.fnamemodify(path, ':p')
  if vim.uv.fs_stat(output) and not overwrite then
    return ui.warn(('%s exists; `:Wavelens! export` overwrites it'):format(path))
  end
  local folder = vim.fs.dirname(output)
  if not vim.uv.fs_stat(folder) then
    local question = ('Create the folder %s?'):format(vim.fn.fnamemodify(folder, ':~:.'))
    if not overwrite and vim.fn.confirm(question, '&Yes\n&No', 2) ~= 1 then
      return
    end
    -- If this fails, the server says that the folder is missing.
    pcall(vim.fn.mkdir, folder, 'p')
  end
  server:ask('wavelens/export', vim.tbl_extend('force', params, { output = output }), function(result)
    local part = params.from and ('cycles %d-%d of '):format(params.from, params.to) or ''
    ui.say(('wrote %s from %s%s'):format(vim.fn.fnamemodify(result.path, ':~:.'), part, result.capture))
  end)
end

--- Asks for whichever of the format and the file is not given. With no file, it also offers other captures.
---@param server wavelens.Server
---@param name? string The format.
---@param file? string
---@param overwrite boolean
---@param where? table The kernel, the capture and the window, if not the cursor's kernel.
function M.run(server, name, file, overwrite, where)
  where = where or ui.where()

  local function with_format(format)
    local params = vim.tbl_extend('force', where, { format = format.label })
    if where.from and format.label == 'perfetto' then
      -- A window is chosen for its instructions.
      params.instructions = true
    end
    if file then
      return write(server, params, file, overwrite)
    end

    ---@param capture wavelens.ExportChoice
    local function with_capture(capture)
      local cycles = where.from and ('-%d-%d'):format(where.from, where.to) or ''
      local default = capture.fileStem .. cycles .. '.' .. format.extension
      vim.ui.input({ prompt = 'Export to: ', default = default, completion = 'file' }, function(path)
        write(server, vim.tbl_extend('force', params, { capture = capture.id }), path, overwrite)
      end)
    end

    server:ask('wavelens/exportChoices', params, function(result)
      if where.capture or (#result.captures == 1 and result.captures[1].shown) then
        return with_capture(result.captures[1])
      end
      ui.pick('Capture to export', result.captures, with_capture)
    end)
  end

  if not name then
    return ui.pick('Export format', M.formats, with_format)
  end
  with_format(vim.iter(M.formats):find(function(format)
    return format.label == name
  end))
end

return M
