--- A window of rows that jump to the source: a kernel's instructions, or the scope tree.
local focus = require('wavelens.focus')
local highlights = require('wavelens.highlights')
local lanes = require('wavelens.views.lanes')
local marks = require('wavelens.marks')
local ui = require('wavelens.ui')

local M = {}

local namespace = vim.api.nvim_create_namespace('wavelens.listing')

--- There is one listing at a time.
---@type integer?
local listing_buf

--- What a listing of instructions can do beyond a jump to the source.
---@class wavelens.ListingActions
---@field lanes fun(row: wavelens.ListingRow)
---@field reopen fun(index: integer) Asks for the listing around an instruction that is not in it.

--- The open listing's keys that `:Wavelens` has commands for.
---@type { lanes: fun(), step: fun(direction: 1|-1) }?
local commands

--- The window that the listing was opened from.
---@type integer?
local source_win

--- The rows and the kernel of the open listing.
---@type wavelens.Listing?
local listed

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

--- The listing's window, in any tab page.
---@return integer?
local function window()
  return listing_buf and vim.fn.win_findbuf(listing_buf)[1]
end

--- The next or previous hot instruction, wrapping around at the ends of the kernel.
---@param listing wavelens.Listing
---@param direction 1|-1
---@return integer? index
local function next_hot(listing, direction)
  -- A heading or a fold has no index, so the instruction behind the cursor stands in for it.
  local number = vim.fn.line('.')
  while listing.rows[number] and not listing.rows[number].index do
    number = number - direction
  end
  local from = listing.rows[number] and listing.rows[number].index or -direction * math.huge
  local stops = direction == 1 and vim.iter(listing.hot) or vim.iter(listing.hot):rev()
  return stops:find(function(index)
    return (index - from) * direction > 0
  end) or listing.hot[direction == 1 and 1 or #listing.hot]
end

---@param listing wavelens.Listing
---@param actions wavelens.ListingActions
---@param index integer
local function go_to(listing, actions, index)
  for number, row in ipairs(listing.rows) do
    if row.index == index then
      return vim.cmd(('normal! %dGzz'):format(number))
    end
  end
  actions.reopen(index)
end

---@param buf integer
---@param listing wavelens.Listing
---@param actions wavelens.ListingActions
local function map_instruction_keys(buf, listing, actions)
  local function show_lanes()
    actions.lanes(listing.rows[vim.fn.line('.')])
  end
  ---@param direction 1|-1
  local function step(direction)
    local index = next_hot(listing, direction)
    if not index then
      return ui.say('no instruction has a cost')
    end
    go_to(listing, actions, index)
  end
  commands = { lanes = show_lanes, step = step }
  ui.map(buf, 'K', 'Show the lanes', show_lanes)
  ui.map(buf, ']h', 'Next hot instruction', function()
    step(1)
  end)
  ui.map(buf, '[h', 'Previous hot instruction', function()
    step(-1)
  end)
  ui.map(buf, 'gd', 'Follow a branch or a wait', function()
    local target = listing.rows[vim.fn.line('.')].target
    if not target then
      return ui.say('this row points to no other instruction')
    end
    go_to(listing, actions, target)
  end)
end

--- Half of the source's window, or nearly all of it if that is empty. A small one, such as a list's, sets no limit.
---@param source integer
---@param rows wavelens.ListingRow[]
---@return integer
local function height_for(source, rows)
  local room = vim.api.nvim_win_get_height(source)
  local buf = vim.api.nvim_win_get_buf(source)
  local is_empty = vim.api.nvim_buf_get_name(buf) == ''
    and vim.api.nvim_buf_get_offset(buf, vim.api.nvim_buf_line_count(buf)) <= 1
  return math.min(#rows + 1, math.max(is_empty and room - 2 or math.floor(room / 2), math.floor(vim.o.lines / 3)))
end

--- Replaces any listing with an empty window, and enters it.
---@param filetype string
---@param rows wavelens.ListingRow[]
---@return integer win
local function open(filetype, rows)
  local is_reopened = vim.api.nvim_get_current_buf() == listing_buf
  if listing_buf and vim.api.nvim_buf_is_valid(listing_buf) then
    vim.api.nvim_buf_delete(listing_buf, { force = true })
  end
  if not (is_reopened and source_win and vim.api.nvim_win_is_valid(source_win)) then
    source_win = vim.api.nvim_get_current_win()
  end
  listing_buf = ui.scratch(filetype)
  local height = height_for(source_win, rows)
  local win = vim.api.nvim_open_win(listing_buf, true, { split = 'below', win = -1, height = math.max(height, 2) })
  local options = vim.wo[win][0]
  options.number, options.relativenumber, options.wrap, options.spell, options.list = false, false, false, false, false
  options.cursorline, options.signcolumn, options.foldenable, options.winfixbuf = true, 'yes:1', false, true
  options.foldcolumn, options.statuscolumn = '0', ''
  return win
end

---@param win integer
---@param listing wavelens.Listing
---@param actions? wavelens.ListingActions
---@param without_source? fun(number: integer) What Enter does on a row that no local file has.
local function draw(win, listing, actions, without_source)
  for _, other in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(other, namespace, 0, -1)
  end
  local buf = vim.api.nvim_win_get_buf(win)
  listed = listing
  local header = listing.header and table.remove(listing.rows, listing.header + 1).text or listing.title
  local opening = listing.header and listing.focus > listing.header and listing.focus - 1 or listing.focus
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

  -- The names of the columns stay in sight, and scroll sideways with the rows. The keys fill the gap among them.
  local keys = '   Enter source · ' .. (actions and 'K lanes · gd follow · ]h hot · ' or '') .. 'q close  '
  local before, after = header:match('^(.*instruction)' .. (' '):rep(vim.fn.strchars(keys)) .. '(.*)$')
  vim.b[buf].wavelens_header = before and before .. keys .. after or header .. keys
  vim.wo[win][0].winbar = '  %{strcharpart(b:wavelens_header, winsaveview().leftcol)}%<'
  vim.api.nvim_buf_set_name(buf, 'wavelens://' .. listing.title:gsub('[/\\]', ' '))
  vim.api.nvim_win_set_cursor(win, { math.max(1, math.min(opening + 1, #listing.rows)), 0 })
  -- This centres the row as `zz` does, but leaves no empty rows below the last.
  local height = vim.api.nvim_win_get_height(win)
  local top = math.min(opening + 1 - math.floor(height / 2), #listing.rows - height + 2)
  vim.api.nvim_win_call(win, function()
    vim.fn.winrestview({ topline = math.max(top, 1) })
  end)

  commands = nil
  if actions then
    map_instruction_keys(buf, listing, actions)
  end

  local line_now = anchor(listing.rows)
  ui.map(buf, '<CR>', 'Go to the source', function()
    local row = listing.rows[vim.fn.line('.')]
    local location = row.location
    if actions and row.target and not row.index then
      return go_to(listing, actions, row.target)
    elseif not location and without_source then
      return without_source(vim.fn.line('.'))
    elseif not location then
      local unfound = row.source and row.source .. ' is not on this computer; set `settings.pathMap`'
      return ui.say(unfound or 'this row has no source line')
    end
    local line = line_now(location)
    if not line then
      return ui.say('that line has been deleted')
    end
    -- One of our other views cannot show a file.
    if not (source_win and vim.api.nvim_win_is_valid(source_win)) or vim.wo[source_win].winfixbuf then
      source_win = vim.api.nvim_open_win(vim.uri_to_bufnr(location.uri), false, { split = 'above', win = win })
    end
    vim.api.nvim_set_current_win(source_win)
    ui.jump(location.uri, line)
  end)
end

--- The instruction of a row, or the one after a heading, as a request that finds it in another run.
---@param listing wavelens.Listing
---@param number integer
---@return table
local function bookmark(listing, number)
  local request = { follow = { instructions = {}, position = 0 } }
  local is_found = false
  for at, row in ipairs(listing.rows) do
    if row.instruction then
      if not is_found then
        request.index, request.follow.position, is_found = row.index, #request.follow.instructions, at >= number
      end
      table.insert(request.follow.instructions, row.instruction)
    end
  end
  return request
end

---@param server wavelens.Server
---@param listing wavelens.Listing
---@return wavelens.ListingActions
local function actions_of(server, listing)
  return {
    lanes = function(row)
      if not (row.hasLanes and row.vaddr) then
        return ui.say('this row has no lanes: put the cursor on a load or a store')
      end
      server:ask('wavelens/focus', { kernel = listing.kernel }, function(now)
        -- In another run, the address may be another instruction's.
        if now.subject.capture ~= listing.subject.capture then
          return ui.say('another run is loading: try again when the listing shows it')
        end
        lanes.show_at(server, { kernel = listing.kernel, vaddr = row.vaddr })
      end)
    end,
    reopen = function(index)
      M.show_at(server, { kernel = listing.kernel, index = index })
    end,
  }
end

--- Redraws the open listing for the kernel and run in focus. In another run, the cursor stays on its instruction.
---@param server wavelens.Server
---@param subject wavelens.Subject
---@param is_successor boolean
local function follow(server, subject, is_successor)
  local where = is_successor and bookmark(assert(listed), vim.api.nvim_win_get_cursor(assert(window()))[1]) or {}
  where.kernel = subject.kernel
  server:latest('listing', 'wavelens/instructions', where, function(_, listing)
    local win = window()
    if win and listing and listing.rows then
      draw(win, listing, actions_of(server, listing))
    end
  end)
end

--- Opens the instructions at an address, at a line named as in `gemm.hip:88`, or at a buffer's line.
---@param server wavelens.Server
---@param where table The protocol's `Where`.
function M.show_at(server, where)
  server:ask('wavelens/instructions', where, function(listing)
    server:cancel('listing')
    draw(open('wavelens-instructions', listing.rows), listing, actions_of(server, listing))
    local buf = listing_buf
    focus.take(server, listing.subject, 'listing', {
      is_open = function()
        return buf == listing_buf and window() ~= nil
      end,
      follow = follow,
      keeps_its_place = true,
    })
  end)
end

---@param server wavelens.Server
function M.instructions(server)
  M.show_at(server, ui.where())
end

--- The instruction under the cursor, while that is in the listing.
---@return { kernel: string, vaddr: integer }?
function M.instruction()
  local row = listed and vim.api.nvim_get_current_buf() == listing_buf and listed.rows[vim.fn.line('.')]
  return listed and row and row.vaddr and { kernel = listed.kernel, vaddr = row.vaddr } or nil
end

--- Shows the lanes of the cursor's row in the instruction listing, and elsewhere of its source line.
---@param server wavelens.Server
function M.lanes(server)
  if commands and vim.api.nvim_get_current_buf() == listing_buf then
    return commands.lanes()
  end
  lanes.show(server)
end

--- Moves to the next or previous hot instruction in the listing, and elsewhere to a hot line.
---@param server wavelens.Server
---@param direction 1|-1
function M.step(server, direction)
  if commands and vim.api.nvim_get_current_buf() == listing_buf then
    return commands.step(direction)
  end
  marks.step(server, direction)
end

---@param server wavelens.Server
function M.tree(server)
  server:ask('wavelens/scopes', {}, function(result)
    local names, rows, places = {}, {}, {}
    ---@param node wavelens.Node
    ---@param kernel string
    ---@param indent string
    local function add(node, kernel, indent)
      table.insert(names, indent .. node.name)
      table.insert(rows, { text = node.detail, heat = node.heat, location = node.location })
      table.insert(places, { kernel = kernel, vaddr = node.vaddr, is_kernel = indent == '' })
      for _, child in ipairs(node.children) do
        add(child, kernel, indent .. '  ')
      end
    end
    for _, kernel in ipairs(result.kernels) do
      add(kernel, kernel.id, '')
    end
    local width = math.min(ui.widest(names), 48)
    for index, row in ipairs(rows) do
      row.text = ui.pad(names[index], width) .. '  ' .. row.text
    end
    server:cancel('listing')
    local tree = { title = 'Kernels and scopes', rows = rows, focus = 0, hot = {} }
    draw(open('wavelens-tree', rows), tree, nil, function(number)
      local place = places[number]
      if place.is_kernel then
        return require('wavelens.views.overview').show(server, { kernel = place.kernel })
      end
      M.show_at(server, { kernel = place.kernel, vaddr = place.vaddr })
    end)
    vim.b.wavelens_kernels = vim.tbl_map(function(place)
      return place.kernel
    end, places)
  end)
end

return M
