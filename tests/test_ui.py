import re
import signal
import subprocess

import pytest
from harness import NO, YES, eventually, pid_in, yes_for

TEXT = "Hello, World! 123\n你好，世界 😀\n"


@pytest.fixture
def editor(desktop):
    server = desktop.trusting()
    server.app = desktop.adopt(pid_in(server.ok("open_app", app="Mousepad")))
    return server


def zenity(user, *arguments, **env):
    process = user.start("zenity", "--title", "Form", *arguments, stdout=subprocess.PIPE, text=True, env=env)
    eventually(lambda: "Form" in user.run("wmctrl", "-l").stdout)
    return process


def typed_into_xterm(user):
    user.start("xterm", "-T", "plain", "-e", "sh", "-c", "cat > typed")
    eventually(lambda: "plain" in user.run("wmctrl", "-l").stdout and (user.work / "typed").exists())
    return user.work / "typed"


def test_the_editor_task_call_by_call(desktop, editor):
    assert "(not verified)" not in editor.ok("ui_type", text=TEXT)
    dialog = editor.ok("ui_press", keys="ctrl+s")
    editor.ok("ui_type", text="test.txt", target=re.search(r'textbox "Name:".* (e\d+)', dialog)[1], replace=True)
    assert "closed 0x" in editor.ok("ui_click", target='button "Save"')
    editor.ok("ui_click", target='"File" > "Quit"')
    assert (desktop.work / "test.txt").read_text() == TEXT
    eventually(lambda: not desktop.run("wmctrl", "-l").stdout)


def test_the_editor_task_in_one_call_with_one_question(desktop):
    server = desktop.serve(answer=YES)
    steps = [
        {"action": "open_app", "params": {"app": "Mousepad"}},
        {"action": "ui_type", "params": {"text": TEXT}},
        {"action": "ui_press", "params": {"keys": "ctrl+s"}},
        {"action": "ui_type", "params": {"text": "test.txt", "replace": True, "submit": True}},
        {"action": "window_state", "params": {"window": "Mousepad", "state": "close"}},
    ]
    text = server.finish(server.begin("pl_run_steps", steps=steps))[1]
    desktop.adopt(pid_in(text))
    assert (desktop.work / "test.txt").read_text() == TEXT, text
    assert "not verified" not in text and len(server.questions) == 1


def test_typing_adds_unless_told_to_replace(editor):
    editor.ok("ui_type", text="one")
    assert '"one 二"' in editor.ok("ui_type", text=" 二", target="textbox")
    assert '= "new"' in editor.ok("ui_type", text="new", replace=True)


def test_find_gives_only_the_matches_with_full_values(editor):
    editor.ok("ui_type", text="word " * 200 + "end")
    assert "end" not in editor.ok("ui_snapshot")
    (found,) = editor.ok("ui_snapshot", find="textbox").splitlines()[1:]
    assert 'word end"' in found


def test_a_missing_target_shows_what_is_there(editor):
    assert "Did you mean File?" in editor.fails("not_found", "ui_click", target='menu "Fiel"')
    assert "6 elements" in editor.fails("ambiguous", "ui_click", target="menu")
    assert "Save As" in editor.fails("not_found", "ui_click", target='"File" > "Export"')
    assert "menuitem" not in editor.ok("ui_snapshot")
    editor.fails("invalid_arguments", "ui_click")
    editor.fails("invalid_arguments", "ui_press", keys="ctrl+nokey")
    editor.fails("invalid_arguments", "ui_type", text="x", target='menu "File"')


def test_a_ref_does_not_outlive_its_element(editor):
    cancel = re.search(r'button "Cancel".* (e\d+)', editor.ok("ui_press", keys="ctrl+s"))[1]
    editor.ok("ui_click", target=cancel)
    assert f" {cancel}\n" not in editor.ok("ui_press", keys="ctrl+s")
    editor.fails("not_found", "ui_click", target=cancel)
    assert "disabled" in editor.fails("expectation_failed", "ui_click", target='button "Save"')


def test_input_with_no_effect_is_not_verified(editor):
    assert editor.ok("ui_press", keys="shift") == "pressed shift, with no visible effect\n(not verified)"


def test_the_window_in_front_is_never_the_default(desktop, editor):
    typed = typed_into_xterm(desktop)
    desktop.trusting().fails("invalid_arguments", "ui_type", text="stray\n")
    editor.ok("ui_type", text="for the editor\n", submit=True)
    assert typed.read_text() == ""


def test_a_covered_target_is_not_clicked(desktop):
    dialog = zenity(desktop, "--question")
    desktop.start("xterm", "-T", "cover", "-geometry", "400x100+0+0", "-e", "cat")
    eventually(lambda: "cover" in desktop.run("wmctrl", "-l").stdout)
    desktop.run("wmctrl", "-r", "cover", "-b", "add,above")
    eventually(lambda: "ABOVE" in desktop.run("xprop", "-name", "cover", "_NET_WM_STATE").stdout)
    assert '"cover"' in desktop.trusting().fails("expectation_failed", "ui_click", window="Form", target="Yes")
    assert dialog.poll() is None


@pytest.mark.parametrize("scale", ["1", "2"])
def test_a_click_lands_at_any_scale(desktop, scale):
    dialog = zenity(desktop, "--question", GDK_SCALE=scale)
    desktop.trusting().ok("ui_click", window="Form", target='button "Yes"')
    assert dialog.wait(20) == 0


def test_a_list_row_and_a_second_field(desktop):
    server = desktop.trusting()
    chooser = zenity(desktop, "--list", "--column", "Fruit", "--column", "Count", "apple", "3", "梨", "5")
    assert 'row "梨" | "5" e' in server.ok("ui_snapshot", window="Form")
    server.ok("ui_click", target='cell "梨"', count=2)
    assert chooser.communicate(timeout=20)[0] == "梨\n"
    form = zenity(desktop, "--forms", "--add-entry", "First", "--add-entry", "Second")
    server.ok("ui_type", window="Form", target="textbox 2", text="two")
    server.ok("ui_type", target="textbox 1", text="one")
    server.ok("ui_click", target="OK")
    assert form.communicate(timeout=20)[0] == "one|two\n"


@pytest.fixture(params=["us", "de with Caps Lock"])
def layout(request, desktop):
    german = request.param != "us"
    if german:
        desktop.run("setxkbmap", "de", check=True)
        desktop.run("xdotool", "key", "Caps_Lock", check=True)
    yield
    if german:
        assert re.search(r"Caps Lock: +on", desktop.run("xset", "q").stdout)
        desktop.run("xdotool", "key", "Caps_Lock")
        desktop.run("setxkbmap", "us")


def test_keys_carry_any_text_to_an_app_without_a_tree(desktop, layout):
    typed = typed_into_xterm(desktop)
    text = "a/b#c@d yzYZ ÄéÉ " + "".join(map(chr, range(0x4E00, 0x4E40))) + "😀\n"
    server = desktop.trusting()
    server.fails("unavailable", "ui_snapshot", window="plain")
    assert server.ok("ui_type", window="plain", text=text).endswith("(not verified)")
    assert eventually(typed.read_text) == text


def test_a_password_arrives_but_is_neither_read_nor_recorded(desktop):
    dialog = zenity(desktop, "--password")
    server = desktop.serve(answer=YES, env={"PL_LOG_LEVEL": "debug"})
    replies = server.ok("ui_type", window="Form", text="open-sesame密") + server.ok("ui_snapshot")
    server.ok("ui_press", keys="enter")
    assert dialog.communicate(timeout=20)[0] == "open-sesame密\n"
    assert "[password]" in replies and "sesame" not in replies + str(server.questions)
    server.close()
    assert not [file for file in desktop.pl_home.rglob("*") if file.is_file() and b"sesame" in file.read_bytes()]


@pytest.mark.parametrize("dialog", [["--ok-label", "Delete"], ["--ok-label", "替换"], ["--text", "Erase it all?"]])
def test_a_destructive_button_asks_despite_a_grant(desktop, dialog):
    process = zenity(desktop, "--question", *dialog)
    server = desktop.serve(answer=yes_for("session"))
    server.ok("ui_press", window="Form", keys="shift")
    server.ok("ui_press", keys="shift")
    assert len(server.questions) == 1
    server.answer = NO
    server.fails("declined", "ui_click", target="button 2")
    server.fails("declined", "ui_press", keys="enter")
    server.fails("failed", "ui_press", keys="shift enter")
    server.ok("ui_click", target="No")
    assert process.wait(20) == 1 and len(server.questions) == 3


def test_replacing_a_file_asks_again_within_approved_steps(desktop, editor):
    (desktop.work / "taken.txt").write_text("precious")
    server = desktop.serve(answer=lambda question: NO if "may delete or replace" in question["message"] else YES)
    steps = [
        {"action": "ui_press", "params": {"keys": "ctrl+s", "window": "Mousepad"}},
        {"action": "ui_type", "params": {"text": "taken.txt", "replace": True, "submit": True}},
        {"action": "ui_click", "params": {"target": "Replace"}},
    ]
    assert 'button "Replace"' in server.fails("declined", "pl_run_steps", steps=steps)
    assert (desktop.work / "taken.txt").read_text() == "precious" and len(server.questions) == 2


def test_a_stopped_app_costs_a_deadline_and_blocks_no_other(desktop, editor):
    form = zenity(desktop, "--question")
    editor.ok("ui_snapshot", window="Form")
    form.send_signal(signal.SIGSTOP)
    stuck = editor.begin("ui_snapshot", window="Form")
    assert "textbox" in editor.ok("ui_snapshot", window="Mousepad")
    assert editor.finish(stuck)[1].startswith("timeout: ")


def test_another_app_that_gets_the_same_window_id_is_not_the_default(desktop):
    server = desktop.trusting()
    first = zenity(desktop, "--entry")
    used = server.ok("ui_snapshot", window="Form").split()[1]
    first.kill()
    eventually(lambda: not desktop.run("wmctrl", "-l").stdout)
    zenity(desktop, "--entry")
    assert server.ok("window_list").startswith(used)
    assert "has closed" in server.fails("invalid_arguments", "ui_type", text="stray")


def test_a_checkbox_reports_its_new_state(editor):
    editor.ok("ui_press", keys="ctrl+f")
    assert re.search(r'checkbox "Match case" \[checked\]', editor.ok("ui_click", target='checkbox "Match case"'))
    assert "[checked]" not in editor.ok("ui_click", target='checkbox "Match case"')


def test_typing_into_a_qt_app(desktop):
    file = desktop.work / "note.txt"
    file.write_text("")
    server = desktop.trusting()
    desktop.adopt(pid_in(server.ok("open_app", app="FeatherPad", args=["note.txt"])))
    for text in ("a line 你好 😀", " end"):
        assert "not verified" not in server.ok("ui_type", text=text)
    server.ok("ui_press", keys="ctrl+s")
    assert eventually(file.read_text).rstrip("\n") == "a line 你好 😀 end"
