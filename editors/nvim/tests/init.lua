-- The configuration of a user who has clangd set up. The tests append their call of `setup()`.
vim.o.number, vim.o.signcolumn, vim.o.termguicolors = true, 'yes', true
vim.o.swapfile, vim.o.shadafile, vim.o.more, vim.o.wrap = false, 'NONE', false, false
vim.o.background = vim.env.BACKGROUND or 'dark'
vim.o.statusline = [[ %t:%l %y %m%=%{v:lua.require'wavelens'.statusline()} ]]
vim.diagnostic.config({ virtual_text = true })

-- conda-forge's 0.10 has no parsers, and Neovim's own hover and help would throw.
if #vim.api.nvim_get_runtime_file('parser/markdown.*', false) == 0 then
  vim.treesitter.start = function() end ---@diagnostic disable-line: duplicate-set-field
end

vim.api.nvim_create_autocmd('FileType', {
  pattern = { 'cpp', 'hip' },
  callback = function(event)
    if vim.uv.fs_stat('compile_flags.txt') then
      vim.lsp.start({
        name = 'clangd',
        cmd = { 'clangd', '--background-index=false' },
        root_dir = vim.fn.getcwd(),
        -- nvim-lspconfig sets clangd up in this way.
        capabilities = vim.tbl_extend(
          'force',
          vim.lsp.protocol.make_client_capabilities(),
          { offsetEncoding = { 'utf-8' } }
        ),
        offset_encoding = 'utf-8',
      })
      vim.lsp.inlay_hint.enable(true, { bufnr = event.buf })
    end
  end,
})

-- Prints the workspaces that wavelens has started a server for, once the work already queued has been done.
vim.api.nvim_create_user_command('Workspaces', function()
  vim.schedule(function()
    local roots = vim.tbl_map(function(client)
      return client.root_dir and vim.fn.fnamemodify(client.root_dir, ':~') or 'none'
    end, vim.lsp.get_clients({ name = 'wavelens', _uninitialized = true }))
    print(('workspaces: [%s]'):format(table.concat(vim.fn.sort(roots), ' ')))
  end)
end, {})
