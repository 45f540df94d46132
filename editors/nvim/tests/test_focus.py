"""One kernel and run in focus, in a workspace with a run before and one after the padding."""

import shutil

import pytest
from conftest import Start
from project import HARDWARE, Project, copy

RECORD_CANCELS = """
vim.api.nvim_create_autocmd('LspRequest', { callback = function(event)
  if event.data.request.type == 'cancel' then vim.g.cancelled = event.data.request.method end
end })
require('wavelens').setup()
"""


def test_views_follow_the_focus_and_say_when_a_run_goes(project: Project, start: Start) -> None:
    project.add_sources("transpose-padded")
    project.add_runs("timing", age=7200)
    project.add_runs("timing", fixture="transpose-padded")
    after = project.folder / "traces/transpose-padded-timing"
    nvim = start("+19", "transpose.hip", size=(160, 60), setup=RECORD_CANCELS)
    nvim.loaded()
    nvim.command("Wavelens instructions")
    nvim.see(r"^ Instructions of transpose_naive .* transpose-padded-timing:")
    nvim.command("Wavelens timeline")
    nvim.see(r"^Timeline of transpose_naive .* transpose-padded-timing")
    nvim.type("+--")
    nvim.command("echo 'cancelled' g:cancelled")
    nvim.see("^cancelled wavelens/timeline")

    nvim.command("execute 'wincmd t' | call cursor(43, 1) | Wavelens instructions")
    nvim.see(r"^Timeline of transpose_tiled")
    nvim.command("call search('s_barrier') | echo 'was' split(getline('.'))[0]")
    address = nvim.see(r"^was (0x\w+)")[1]
    after.rename(project.home / "away")
    nvim.see(r"is no longer on disk\. The views now show")
    nvim.press("Escape")
    nvim.see(r"^ Instructions of transpose_tiled .*· timing:")
    assert nvim.see(r"^▶ +(0x\w+) .*s_barrier")[1] != address

    (project.home / "away").rename(after)
    nvim.see(r"^ Instructions of transpose_tiled .* transpose-padded-timing:")
    shutil.rmtree(project.folder / "traces/timing")
    nvim.command("lua vim.wait(60000, function() return #require('wavelens.session').current().remembered > 0 end)")
    nvim.command("Wavelens restart")
    nvim.see("the restart dropped a baseline that is no longer on disk: timing")
    nvim.command("Wavelens doctor")
    nvim.see("╭ wavelens doctor")


@pytest.mark.skipif(not HARDWARE.is_dir(), reason="needs the hardware captures")
def test_the_overview_opens_without_source_and_pins_compares_and_links(project: Project, start: Start) -> None:
    for run in ["ns2-hoisted", "ns3", "ns3-fixed"]:
        copy(HARDWARE / "triton-stages" / run, project.folder / run)
    nvim = start(size=(100, 60))
    nvim.command("Wavelens rescan")
    nvim.loaded()
    nvim.command("Wavelens")
    # Their author measured 2,720, 2,755 and 3,090 GB/s.
    nvim.see(r"^ +ns3-fixed +█.* fastest +shown")
    nvim.type("/^ *ns3 \r\r")
    nvim.see(r"▌ Needless drain")
    nvim.type("/^ *ns3-fixed \rc")
    nvim.see(r"^ +ns3-fixed .* baseline")
    # The second link of the verdict is the wait's address.
    nvim.type("gg\t\t\r")
    nvim.see(r"^▶ +0x2230 .*s_waitcnt vmcnt\(0\)")
