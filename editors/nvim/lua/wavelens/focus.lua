--- The one kernel and run that all views are of.
local ui = require('wavelens.ui')

local M = {}

---@class wavelens.Follower
---@field is_open fun(): boolean
--- Its run may still have been loading when it was drawn, so it is drawn once more after the next change.
---@field is_provisional? boolean
---@field keeps_its_place? boolean Drawing it again disturbs nobody.
--- A successor is the same kernel in another run. The server is another after a restart.
---@field follow fun(server: wavelens.Server, subject: wavelens.Subject, is_successor: boolean)

---@type wavelens.Subject?
M.subject = nil

---@type wavelens.Server?
local owner

---@type table<string, wavelens.Follower>
local views = {}

---@param server wavelens.Server
---@param subject wavelens.Subject
---@param is_successor boolean
local function move(server, subject, is_successor)
  local old, is_restarted = M.subject, owner ~= server
  owner, M.subject = server, subject
  if old and (is_restarted or old.kernel ~= subject.kernel or old.capture ~= subject.capture) then
    for _, view in pairs(views) do
      if view.is_open() then
        view.is_provisional = view.keeps_its_place
        view.follow(server, subject, is_successor or old.kernel == subject.kernel)
      end
    end
  elseif is_successor then
    for _, view in pairs(views) do
      if view.is_provisional and view.is_open() then
        view.is_provisional = nil
        view.follow(server, subject, true)
      end
    end
  end
end

--- The user has opened a view of this, so the others follow.
---@param server wavelens.Server
---@param subject? wavelens.Subject
---@param name? string The view, if it follows the others from now on.
---@param view? wavelens.Follower
function M.take(server, subject, name, view)
  if not subject then
    return
  end
  server:cancel('focus')
  if owner and owner.root ~= server.root then
    views = {}
  end
  views[name or ''] = nil
  move(server, subject, false)
  views[name or ''] = view
  if view and not (server.status and server.status.state == 'ready') then
    view.is_provisional = view.keeps_its_place
  end
end

--- Call this when what a server shows has changed.
---@param server wavelens.Server
function M.check(server)
  if not (M.subject and owner and owner.root == server.root and server.status and server.status.state == 'ready') then
    return
  end
  server:latest('focus', 'wavelens/focus', { kernel = M.subject.kernel, shown = M.subject.capture }, function(_, now)
    if not (now and now.subject) then
      return
    end
    move(server, now.subject, true)
    local is_watched = vim.iter(vim.tbl_values(views)):any(function(view)
      return view.is_open()
    end)
    if now.notice and is_watched then
      ui.say(now.notice)
    end
  end)
end

return M
