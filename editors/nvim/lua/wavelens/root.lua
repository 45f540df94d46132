--- Decides which buffers start a server, and which folder it searches.
local config = require('wavelens.config')

local M = {}

local repository_markers = { '.git', '.hg', '.jj', '.svn' }
local source_filetypes = { 'c', 'cpp', 'cuda', 'hip', 'opencl', 'python', 'fortran', 'asm', 'llvm', 'mlir' }
-- Neovim gives these no type, or that of another language.
local source_extensions = { 'hip', 'inc', 'inl', 'cl', 'll', 'mlir' }
local assembly_extensions = { 's', 'S', 'asm', 'amdgcn' }
local compiled_extensions = vim.split('hip cu cpp cc cxx c++ C c cl h hh hpp hxx cuh inc inl ipp tpp', ' ')
local system_folders = { '^/usr/include/', '^/usr/lib', '^/opt/rocm', '/site%-packages/', '/dist%-packages/' }

--- Gives a path one spelling, so that paths can be compared. The file need not exist yet.
---@param path string
---@return string
function M.resolve(path)
  return vim.fs.normalize(vim.uv.fs_realpath(path) or vim.fn.resolve(path), { expand_env = false })
end

---@param folder string
---@param path string
---@return boolean
function M.contains(folder, path)
  return vim.startswith(path .. '/', (folder:gsub('/$', '')) .. '/')
end

--- The file that a buffer holds. Terminals, help and the buffers of other plugins hold none.
---@param buf integer
---@return string?
function M.file(buf)
  local name = vim.api.nvim_buf_is_loaded(buf) and vim.api.nvim_buf_get_name(buf) or ''
  if name == '' or vim.bo[buf].buftype ~= '' or name:match('^%a[%w+.-]+://') then
    return nil
  end
  return M.resolve(name)
end

---@param path? string
---@return boolean
function M.is_assembly(path)
  return path ~= nil and vim.list_contains(assembly_extensions, vim.fn.fnamemodify(path, ':e'))
end

--- Whether the server may compile the file, or one that includes it.
---@param path string
---@return boolean
function M.is_compiled(path)
  return vim.list_contains(compiled_extensions, vim.fn.fnamemodify(path, ':e'))
end

---@param buf integer
---@return boolean
function M.imports_triton(buf)
  local first_lines = vim.bo[buf].filetype == 'python' and vim.api.nvim_buf_get_lines(buf, 0, 200, false) or {}
  return vim.iter(first_lines):any(function(line)
    return line:find('^%s*import%s.*triton') ~= nil or line:find('^%s*from%s.*triton') ~= nil
  end)
end

---@param buf integer
---@return boolean
function M.starts_server(buf)
  local autostart = config.options.autostart
  if type(autostart) == 'function' then
    return autostart(buf)
  end
  local extension = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buf), ':e')
  local is_source = vim.list_contains(source_filetypes, vim.bo[buf].filetype)
    or vim.list_contains(source_extensions, extension)
    or vim.list_contains(assembly_extensions, extension)
  return autostart == true and is_source
end

--- The server searches its whole workspace again and again, so the home folder and those above it are never one.
---@param folder string
---@return boolean
local function too_wide(folder)
  return vim.fs.dirname(folder) == folder or M.contains(folder, M.resolve(vim.uv.os_homedir() or '/'))
end

---@param folder string
---@return string?
local function repository(folder)
  while not too_wide(folder) do
    for _, marker in ipairs(repository_markers) do
      if vim.uv.fs_stat(vim.fs.joinpath(folder, marker)) then
        return folder
      end
    end
    folder = vim.fs.dirname(folder)
  end
end

---@param path string
---@return boolean
function M.is_system(path)
  return vim.iter(system_folders):any(function(pattern)
    return path:find(pattern) ~= nil
  end)
end

--- The workspace for a file, or for the working directory when there is no file. Captures often lie in a build folder
--- beside the sources, so the workspace is the whole repository. The repository around the working directory is
--- preferred, so that a submodule does not become a workspace of its own.
---@param path? string
---@return string?
function M.find(path)
  local cwd = M.resolve(vim.fn.getcwd())
  local chosen = config.options.root
  if type(chosen) == 'function' then
    chosen = chosen(path or cwd)
  end
  if chosen then
    return M.resolve(vim.fn.fnamemodify(chosen, ':p'))
  end

  local folder = path and vim.fs.dirname(path) or cwd
  local project = repository(cwd)
  if project and M.contains(project, folder) then
    return project
  end
  local found = repository(folder)
  -- Compilers keep assembly in caches of their own, far from any capture.
  if not found and M.is_assembly(path) and not too_wide(cwd) then
    found = project or cwd
  end
  found = found or (M.contains(cwd, folder) and not too_wide(cwd) and cwd) or folder
  return not too_wide(found) and vim.fn.isdirectory(found) == 1 and found or nil
end

return M
