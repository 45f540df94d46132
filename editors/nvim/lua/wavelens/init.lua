--- AMD GPU thread traces on the source. See `:help wavelens`.
local M = {}

local is_set_up = false

---@param buf integer
---@return boolean
local function is_hip(buf)
  return vim.api.nvim_buf_get_name(buf):match('%.hip$') ~= nil
end

--- Up to 0.12 Neovim has no type for `.hip`. As C++ it gets colours, and clangd attaches.
local function name_hip_files()
  if vim.filetype.match({ filename = 'kernel.hip' }) then
    return
  end
  vim.filetype.add({ extension = { hip = 'cpp' } })
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    -- `conf` is Neovim's guess for any file that starts with `#`.
    if vim.api.nvim_buf_is_loaded(buf) and is_hip(buf) and vim.list_contains({ '', 'conf' }, vim.bo[buf].filetype) then
      vim.bo[buf].filetype = 'cpp'
    end
  end
end

--- Triton's assembly has no type. `.s` and `.asm` keep theirs, which has colours.
local function name_assembly_files()
  if not vim.filetype.match({ filename = 'kernel.amdgcn' }) then
    vim.filetype.add({ extension = { amdgcn = 'amdgcn' } })
  end
end

--- Starts watching for buffers to annotate. Calling it again applies new options.
---@param options? wavelens.Options
function M.setup(options)
  if vim.fn.has('nvim-0.10') == 0 then
    return vim.notify('wavelens needs Neovim 0.10 or later', vim.log.levels.ERROR)
  end
  local changed = require('wavelens.config').set(options or {})
  is_set_up = true
  M.define_command()
  require('wavelens.highlights').define()
  name_hip_files()
  name_assembly_files()
  require('wavelens.session').watch(changed)
end

--- Text for a status line, such as `wavelens: transpose_tiled · 3 min ago`. Empty when there is nothing to say.
---@return string
function M.statusline()
  return is_set_up and require('wavelens.status').line() or ''
end

---@private
function M.define_command()
  vim.api.nvim_create_user_command('Wavelens', function(call)
    if not is_set_up then
      M.setup()
    end
    require('wavelens.command').run(call)
  end, {
    nargs = '*',
    bang = true,
    range = true,
    desc = 'AMD GPU thread traces on the source',
    complete = function(lead, line, column)
      return require('wavelens.command').complete(lead, line:sub(1, column))
    end,
  })
end

return M
