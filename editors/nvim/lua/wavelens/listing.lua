--- A window of rows that jump to the source: a kernel's instructions, or the scope tree.
local highlights = require('wavelens.highlights')
local lanes = require('wavelens.lanes')
local ui = require('wavelens.ui')

local M = {}

local namespace = vim.api.nvim_create_namespace('wavelens.listing')

--- There is one listing at a time.
---@type integer?
local listing_buf

--- Opens the lanes of the cursor's row, in a listing of instructions.
---@type fun()?
local show_row_lanes

--- Ties the rows' places in open buffers to marks, so that a jump is still right after an edit.
---@param rows wavelens.ListingRow[]
---@return fun(location: lsp.Location): integer? line_now Nothing for a line that has been deleted.
local function anchor(rows)
  local bufs, anchors = {}, {}
  for _, row in ipairs(rows) do
    if row.location then
      local uri, line = row.location.uri, row.location.range.start.line
      bufs[uri], anchors[uri] = bufs[uri] or vim.uri_to_bufnr(uri), anchors[uri] or {}
      local text = not anchors[uri][line] and vim.api.nvim_buf_get_lines(bufs[uri], line, line + 1, false)[1]
      if text then
        anchors[uri][line] =
          vim.api.nvim_buf_set_extmark(bufs[uri], namespace, line, 0, { end_col = #text, invalidate = true })
      end
    end
  end
  return function(location)
    local buf, line = bufs[location.uri], location.range.start.line
    local id = vim.api.nvim_buf_is_loaded(buf) and anchors[location.uri][line]
    local mark = id and vim.api.nvim_buf_get_extmark_by_id(buf, namespace, id, { details = true }) or {}
    if mark[3] and mark[3].invalid then
      return nil
    end
    return mark[1] or line
  end
end

local function close()
  if listing_buf and vim.api.nvim_buf_is_valid(listing_buf) then
    vim.api.nvim_buf_delete(listing_buf, { force = true })
  end
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
end

---@param filetype string
---@param listing wavelens.Listing
---@param show_lanes? fun(row: wavelens.ListingRow)
local function open(filetype, listing, show_lanes)
  close()
  local source, buf = vim.api.nvim_get_current_win(), ui.scratch(filetype)
  listing_buf = buf
  local header = listing.header and table.remove(listing.rows, listing.header + 1).text or listing.title
  local focus = listing.header and listing.focus > listing.header and listing.focus - 1 or listing.focus
  ui.fill(
    buf,
    vim.tbl_map(function(row)
      return { { row.text, row.heat > 0 and highlights.heat(row.heat) or nil } }
    end, listing.rows)
  )
  for index, row in ipairs(listing.rows) do
    if row.current then
      local sign = { sign_text = '▶', sign_hl_group = 'WavelensCurrent' }
      vim.api.nvim_buf_set_extmark(buf, namespace, index - 1, 0, sign)
    end
  end

  local height = math.min(#listing.rows + 1, math.floor(vim.api.nvim_win_get_height(source) / 2))
  local win = vim.api.nvim_open_win(buf, true, { split = 'below', win = -1, height = math.max(height, 2) })
  local options = vim.wo[win][0]
  options.number, options.relativenumber, options.wrap, options.spell, options.list = false, false, false, false, false
  options.cursorline, options.signcolumn, options.foldenable, options.winfixbuf = true, 'yes:1', false, true
  options.foldcolumn, options.statuscolumn = '0', ''
  -- The names of the columns stay in sight, and scroll sideways with the rows.
  vim.b[buf].wavelens_header = header
  options.winbar = '  %{strcharpart(b:wavelens_header, winsaveview().leftcol)}'
    .. '%<%=%#WavelensMuted#  Enter source · '
    .. (show_lanes and 'K lanes · ' or '')
    .. 'q close '
  vim.api.nvim_buf_set_name(buf, 'wavelens://' .. listing.title:gsub('[/\\]', ' '))
  vim.api.nvim_win_set_cursor(win, { math.max(1, math.min(focus + 1, #listing.rows)), 0 })
  -- This centres the row as `zz` does, but leaves no empty rows below the last.
  local top = math.min(focus + 1 - math.floor(height / 2), #listing.rows - height + 2)
  vim.fn.winrestview({ topline = math.max(top, 1) })

  show_row_lanes = show_lanes and function()
    show_lanes(listing.rows[vim.fn.line('.')])
  end
  if show_row_lanes then
    ui.map(buf, 'K', 'Show the lanes', show_row_lanes)
  end

  local line_now = anchor(listing.rows)
  ui.map(buf, '<CR>', 'Go to the source', function()
    local location = listing.rows[vim.fn.line('.')].location
    local line = location and line_now(location)
    if not (location and line) then
      return ui.say(location and 'that line has been deleted' or 'this row has no source line on this computer')
    end
    if not vim.api.nvim_win_is_valid(source) then
      source = vim.api.nvim_open_win(vim.uri_to_bufnr(location.uri), false, { split = 'above', win = win })
    end
    vim.api.nvim_set_current_win(source)
    ui.jump(location.uri, line)
  end)
end

---@param server wavelens.Server
---@param kernel string
---@param row wavelens.ListingRow
local function lanes_of(server, kernel, row)
  if not (row.hasLanes and row.vaddr) then
    return ui.say('this row has no lanes: put the cursor on a load or a store')
  end
  -- A listing is not redrawn, and after a rebuild the address may be another instruction's.
  server:ask('wavelens/instructions', { kernel = kernel }, function(now)
    local is_listed = vim.iter(now.rows):any(function(other)
      return other.vaddr == row.vaddr and other.text == row.text
    end)
    if not is_listed then
      return ui.say('this listing is out of date: run :Wavelens instructions again')
    end
    lanes.show_at(server, { kernel = kernel, vaddr = row.vaddr })
  end)
end

--- Opens the instructions at an address, at a line named as in `gemm.hip:88`, or at a buffer's line.
---@param server wavelens.Server
---@param where { kernel?: string, vaddr?: integer, source?: string, textDocument?: table, line?: integer }
function M.show_at(server, where)
  server:ask('wavelens/instructions', where, function(listing)
    open('wavelens-instructions', listing, function(row)
      lanes_of(server, listing.kernel, row)
    end)
  end)
end

---@param server wavelens.Server
function M.instructions(server)
  M.show_at(server, ui.where())
end

--- Shows the lanes of the cursor's row in the instruction listing, and elsewhere of its source line.
---@param server wavelens.Server
function M.lanes(server)
  if show_row_lanes and vim.api.nvim_get_current_buf() == listing_buf then
    return show_row_lanes()
  end
  lanes.show(server)
end

---@param server wavelens.Server
function M.tree(server)
  server:ask('wavelens/scopes', {}, function(result)
    local names, nodes = {}, {}
    ---@param node wavelens.Node
    ---@param indent string
    local function add(node, indent)
      table.insert(names, indent .. node.name)
      table.insert(nodes, node)
      for _, child in ipairs(node.children) do
        add(child, indent .. '  ')
      end
    end
    for _, kernel in ipairs(result.kernels) do
      add(kernel, '')
    end
    local rows, width = {}, math.min(ui.widest(names), 48)
    for index, node in ipairs(nodes) do
      rows[index] =
        { text = ui.pad(names[index], width) .. '  ' .. node.detail, heat = node.heat, location = node.location }
    end
    open('wavelens-tree', { title = 'Kernels and scopes', rows = rows, focus = 0 })
  end)
end

return M
