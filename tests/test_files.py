import codecs
import os
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from harness import PL

CHINESE = "x=1\n名称：你好，世界\n"
SAVED = {
    "utf-8": CHINESE.encode(),
    "bom": CHINESE.encode("utf-8-sig"),
    "utf-16-le": codecs.BOM_UTF16_LE + CHINESE.encode("utf-16-le"),
    "utf-16-be": codecs.BOM_UTF16_BE + CHINESE.encode("utf-16-be"),
    "gbk": CHINESE.encode("gbk"),
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "file.txt"


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_text_is_read_in_each_encoding(pl, file, data):
    file.write_bytes(data)
    text = pl.ok("file_read", path=str(file))
    assert text == CHINESE or text.startswith(CHINESE + "[read as ")


@pytest.mark.parametrize("text", ["£5", "±°", "ééé", "# coding: gbk\n你好", "\x1b[31mé\x1b[0m", "+-*{}[]" * 30 + "é"])
def test_valid_utf8_is_never_taken_for_something_else(pl, file, text):
    file.write_text(text)
    assert pl.ok("file_read", path=str(file)) == text


def test_a_little_gbk_among_much_ascii(pl, file):
    text = "def helper(value):\n    return value + 1\n" * 60 + "# 名称\n"
    file.write_bytes(text.encode("gbk"))
    assert pl.ok("file_read", path=str(file)).startswith(text)


def test_the_encoding_can_be_named_or_configured(user):
    (user.work / "a.txt").write_bytes("こんにちは、世界".encode("shift_jis"))
    assert user.result("file_read", "--path", "a.txt", "--encoding", "sjis")["data"]["content"] == "こんにちは、世界"
    assert "bytes that are not utf-8" in user.pl("file_read", "--path", "a.txt", "--encoding", "utf-8").stdout
    for odd in ("rot13", "idna", "undefined"):
        assert user.pl("file_read", "--path", "a.txt", "--encoding", odd).returncode == 2
    user.configure("files: {encodings: [utf-8, shift_jis]}")
    assert user.result("file_read", "--path", "a.txt")["data"]["content"] == "こんにちは、世界"


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\xff\xd8\xff\xe0\x01\x02\x03\x04"])
def test_binary_comes_as_hex(pl, file, data):
    file.write_bytes(data)
    assert pl.ok("file_read", path=str(file)) == f"00000000  {data.hex(' ')}\n[binary, {len(data)} bytes]"


def test_reading_by_lines(pl, file):
    file.write_text("".join(f"line {number}\n" for number in range(1, 101)))
    assert (
        pl.ok("file_read", path=str(file), offset=10, limit=2) == "line 11\nline 12\n[2 lines shown; more: offset=12]"
    )
    assert pl.ok("file_read", path=str(file), offset=-2) == "line 99\nline 100\n"
    pl.fails("invalid_arguments", "file_read", path=str(file), offset=100)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("lead", ["", "a"])
def test_f7_no_character_is_split_in_a_large_file(pl, file, encoding, lead):
    line = "中文测试" * 25 + "\n"
    file.write_bytes((lead + line * 25_000).encode(encoding))
    assert pl.ok("file_read", path=str(file), limit=2).startswith(lead + line * 2)
    assert pl.ok("file_read", path=str(file), offset=-2).startswith(line * 2)


def test_what_is_not_a_file_is_refused_without_blocking(pl, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    pl.fails("invalid_arguments", "file_read", path=str(tmp_path / "pipe"))
    pl.fails("invalid_arguments", "file_write", path=str(tmp_path / "pipe"), content="x", overwrite=True)
    assert "folder" in pl.fails("invalid_arguments", "file_read", path=str(tmp_path))
    (tmp_path / "report.md").touch()
    assert "Did you mean report.md?" in pl.fails("not_found", "file_read", path=str(tmp_path / "reprot.md"))


def test_write_creates_folders_and_leaves_no_draft(pl, tmp_path):
    target = tmp_path / "a" / "新建.txt"
    assert pl.ok("file_write", path=str(target), content="你好\r\n") == f"wrote 8 bytes to {target}"
    assert target.read_bytes() == "你好\r\n".encode()
    assert os.listdir(target.parent) == ["新建.txt"]


def test_a_write_replaces_the_file_in_one_step(pl, file):
    file.write_text("old")
    with file.open() as reader:
        pl.ok("file_write", path=str(file), content="new", overwrite=True)
        assert reader.read() == "old"
    assert file.read_text() == "new"


def test_f3_nothing_is_overwritten_unasked(pl, file, tmp_path):
    file.write_text("precious")
    other = tmp_path / "other.txt"
    other.write_text("other")
    assert "overwrite=true" in pl.fails("exists", "file_write", path=str(file), content="new")
    assert "overwrite=true" in pl.fails("exists", "file_move", path=str(other), target=str(file))
    assert "overwrite=true" in pl.fails("exists", "file_zip", path=str(other), target=str(file))
    assert file.read_text() == "precious"
    pl.ok("file_move", path=str(other), target=str(file), overwrite=True)
    assert file.read_text() == "other" and not other.exists()


@pytest.mark.parametrize("mode", [0o755, 0o600])
def test_f4_the_mode_is_kept(pl, file, mode):
    file.write_text("a")
    file.chmod(mode)
    pl.ok("file_edit", path=str(file), old="a", new="b")
    pl.ok("file_write", path=str(file), content="c", overwrite=True)
    assert file.stat().st_mode & 0o777 == mode


def test_an_edit_through_a_link_keeps_the_link(pl, file, tmp_path):
    file.write_text("a")
    (tmp_path / "link").symlink_to(file)
    pl.ok("file_edit", path=str(tmp_path / "link"), old="a", new="b")
    assert file.read_text() == "b" and (tmp_path / "link").is_symlink()


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\n"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n"),
        (b"a\r\nb\nc\nd\r\ne", "b\nc", "B\nC", b"a\r\nB\nC\nd\r\ne"),
        (b"a\r\nb", "\r\n", "\n", b"a\nb"),
        (b"a.c abc", "a.c", r"\1\g<0>", rb"\1\g<0> abc"),
    ],
)
def test_f5_line_ends_are_matched_and_kept(pl, file, before, old, new, after):
    file.write_bytes(before)
    pl.ok("file_edit", path=str(file), old=old, new=new)
    assert file.read_bytes() == after


@pytest.mark.parametrize("data", [*SAVED.values(), "x=1\ncafé Größe\n".encode("latin-1")], ids=[*SAVED, "latin-1"])
def test_f6_an_edit_keeps_the_encoding(pl, file, data):
    file.write_bytes(data)
    pl.ok("file_edit", path=str(file), old="x=1", new="x=2")
    assert file.read_bytes() == data.replace(b"1", b"2", 1)


def test_f6_what_cannot_be_kept_is_refused(pl, file):
    file.write_bytes(data := "x=1 café crème\n".encode("latin-1"))
    assert "cannot hold" in pl.fails("invalid_arguments", "file_edit", path=str(file), old="x=1", new="中")
    pl.fails("failed", "file_edit", path=str(file), old="x=1", new="x=2", encoding="utf-8")
    assert file.read_bytes() == data
    file.write_bytes(b"x=1\0\xff")
    pl.fails("failed", "file_edit", path=str(file), old="x=1", new="x=2")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
def test_appending_keeps_the_encoding_and_line_ends(pl, file, encoding):
    file.write_bytes("你好，世界\r\n".encode(encoding))
    pl.ok("file_write", path=str(file), content="再见\n", append=True)
    assert file.read_bytes() == "你好，世界\r\n再见\r\n".encode(encoding)


def test_an_edit_that_does_not_fit_says_why(pl, file):
    file.write_text("value = 1\nother\nvalue = 1\n")
    assert "lines [1, 3]" in pl.fails("ambiguous", "file_edit", path=str(file), old="value = 1", new="x")
    assert "line 1: value = 1" in pl.fails("not_found", "file_edit", path=str(file), old="value=1", new="x")
    pl.ok("file_edit", path=str(file), old="value = 1", new="x", all=True)
    assert file.read_text() == "x\nother\nx\n"


def test_f8_parallel_edits_all_land(user, pl):
    file = user.work / "shared.txt"
    file.write_text("".join(f"<{number}>\n" for number in range(40)))
    calls = [pl.begin("file_edit", path=str(file), old=f"<{number}>", new=f"[{number}]") for number in range(40)]
    assert not any(pl.finish(call)[0] for call in calls)
    assert file.read_text() == "".join(f"[{number}]\n" for number in range(40))


def test_f8_edits_from_several_processes_all_land(user):
    file = user.work / "shared.txt"
    file.write_text("".join(f"<{number}>\n" for number in range(8)) + "padding\n" * 300_000)
    edits = [user.start(PL, "file_edit", "--path", file, "--old", f"<{n}>", "--new", f"[{n}]") for n in range(8)]
    assert [edit.wait(60) for edit in edits] == [0] * 8
    assert file.read_text().startswith("".join(f"[{number}]\n" for number in range(8)))


def test_a_masked_secret_is_never_written_back_over_the_real_one(pl, file):
    file.write_text("API_KEY=abc123xyz\nDEBUG=0\n")
    seen = pl.ok("file_read", path=str(file))
    assert seen == "API_KEY=[pl:masked]\nDEBUG=0\n"
    pl.fails("invalid_arguments", "file_write", path=str(file), content=seen.replace("0", "1"), overwrite=True)
    pl.fails("invalid_arguments", "file_write", path=f"{file}.new", content=seen)
    pl.fails("invalid_arguments", "file_write", path=str(file), content=seen, append=True)
    pl.ok("file_edit", path=str(file), old="DEBUG=0", new="DEBUG=1")
    assert file.read_text() == "API_KEY=abc123xyz\nDEBUG=1\n"


def test_move_and_delete_treat_a_link_as_itself(pl, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/kept").touch()
    (tmp_path / "link").symlink_to("folder")
    pl.ok("file_move", path=str(tmp_path / "link"), target=str(tmp_path / "moved"))
    pl.ok("file_delete", path=f"{tmp_path}/moved/", recursive=True)
    assert os.listdir(tmp_path) == ["folder"] and (tmp_path / "folder/kept").exists()


def test_a_full_folder_is_deleted_only_on_request_and_never_replaced(pl, tmp_path, file):
    folder = tmp_path / "folder"
    folder.mkdir()
    (folder / "inside").touch()
    file.touch()
    assert "file.txt" in pl.fails("exists", "file_move", path=str(file), target=str(folder), overwrite=True)
    pl.fails("invalid_arguments", "file_move", path=str(folder), target=str(folder / "deeper"))
    assert "recursive=true" in pl.fails("invalid_arguments", "file_delete", path=str(folder))
    assert (folder / "inside").exists()
    pl.ok("file_delete", path=str(folder), recursive=True)
    assert not folder.exists()


def test_moving_from_another_disk(pl, tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        source = Path(other, "folder")
        source.mkdir()
        (source / "a.txt").write_text("content")
        assert source.stat().st_dev != tmp_path.stat().st_dev
        pl.ok("file_move", path=str(source), target=str(tmp_path / "here"))
        assert (tmp_path / "here/a.txt").read_text() == "content" and not source.exists()


def test_zip_keeps_chinese_names_and_follows_no_link(pl, tmp_path):
    folder = tmp_path / "设计稿"
    (folder / "空").mkdir(parents=True)
    (folder / "说明.txt").write_text("你好")
    (tmp_path / "outside").write_text("not to be packed")
    (folder / "link").symlink_to("../outside")
    target = folder / "交付.zip"
    assert pl.ok("file_zip", path=str(folder), target=str(target)).endswith(f"({target.stat().st_size} bytes)")
    with zipfile.ZipFile(target) as archive:
        assert sorted(archive.namelist()) == ["设计稿/", "设计稿/link", "设计稿/空/", "设计稿/说明.txt"]
        assert archive.read("设计稿/link") == b"../outside"
    subprocess.run(["unzip", "-q", target, "-d", tmp_path / "out"], check=True, env={**os.environ, "LC_ALL": "C.UTF-8"})
    assert (tmp_path / "out/设计稿/说明.txt").read_text() == "你好"


def test_zip_can_leave_out_hidden_and_ignored_files(user):
    for name, text in {".gitignore": "*.log", "a.log": "", "a.txt": ""}.items():
        (user.work / name).write_text(text)
    assert user.pl("file_zip", "--path", ".", "--target", "../a.zip", "--no-include-hidden").returncode == 0
    assert user.run("unzip", "-Z1", "../a.zip").stdout.split() == ["work/", "work/a.txt"]


@pytest.mark.parametrize("damage", [b"\xe4\xb8", b"\xff\n"])
def test_utf8_with_a_damaged_character_is_still_utf8(pl, file, damage):
    file.write_bytes("中文日志\n".encode() * 30 + damage)
    assert pl.ok("file_read", path=str(file)).startswith("中文日志\n" * 30 + "\ufffd")
    assert "30 matches" in pl.ok("file_search", path=str(file.parent), content="中文")
    pl.fails("failed", "file_edit", path=str(file), old="日志", new="x", all=True)


def test_no_part_of_a_private_key_is_shown(pl, file):
    file.write_text("-----BEGIN PRIVATE KEY-----\n" + f"{'QUJD' * 16}\n" * 9 + "-----END PRIVATE KEY-----\nlast\n")
    assert pl.ok("file_read", path=str(file), offset=3, limit=1).startswith("[pl:masked]\n")
    assert pl.ok("file_search", path=str(file), content="[Ql]", regex=True).count("QUJD") == 0
    assert pl.ok("file_read", path=str(file), offset=11) == "last\n"


def test_a_path_that_ends_in_a_slash_never_becomes_a_file(pl, file, tmp_path):
    file.write_text("a")
    pl.fails("invalid_arguments", "file_move", path=str(file), target=f"{tmp_path}/backup/")
    pl.fails("invalid_arguments", "file_write", path=f"{tmp_path}/backup/", content="")
    assert os.listdir(tmp_path) == ["file.txt"]


def test_a_link_is_not_moved_onto_its_own_target(pl, file, tmp_path):
    file.write_text("the only copy")
    (tmp_path / "link").symlink_to(file)
    pl.fails("invalid_arguments", "file_move", path=str(tmp_path / "link"), target=str(file), overwrite=True)
    assert file.read_text() == "the only copy"


def test_a_write_says_that_other_hard_links_keep_the_old_content(pl, file, tmp_path):
    file.write_text("a")
    (tmp_path / "twin").hardlink_to(file)
    assert "hard links" in pl.ok("file_edit", path=str(file), old="a", new="b")
    assert (file.read_text(), (tmp_path / "twin").read_text()) == ("b", "a")
