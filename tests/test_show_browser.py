"""The page's script, run by a real browser where there is one."""

import os
import re
import shutil
import subprocess

import pytest
from mcdiarmid.tree.views import page
from test_show_command import Markup
from test_show_models import deep, hostile

CHROMIUM = shutil.which("chromium")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


def rendered(source, folder):
    (folder / "tree.html").write_text(source, "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={folder / 'profile'}"]
    run = subprocess.run([*command, (folder / "tree.html").as_uri()], capture_output=True, timeout=120)
    assert run.returncode == 0, run.stderr
    return Markup(run.stdout.decode()).tags


def levels(tags):
    return [int(attributes["aria-level"]) for _, attributes in tags if attributes.get("role") == "treeitem"]


def test_hostile_text_makes_no_element(tmp_path):
    tags = rendered(page.page(hostile().report()), tmp_path)
    assert len(levels(tags)) == hostile().n_nodes
    assert [tag for tag, _ in tags if tag in ("script", "img")] == ["script", "script"]


def scripted(script, folder):
    """The deep tree's page, after a script of ours has used it."""
    source = re.sub(r'<meta http-equiv="Content-Security-Policy".*', "", page.page(deep().report()))
    return rendered(f"{source}<script>{script}</script>", folder)


def test_a_deep_tree_opens_to_the_bottom(tmp_path):
    found = levels(scripted('document.getElementById("expand").click()', tmp_path))
    assert (len(found), max(found)) == (4001, 2001)


def test_a_search_opens_the_way_to_each_match_in_turn(tmp_path):
    script = """
        const box = document.getElementById("search"), seen = [];
        const note = () => seen.push(document.getElementById("found").textContent
            + "/" + document.querySelector("[aria-selected=true]").ariaLevel);
        const type = (text) => { box.value = text; box.dispatchEvent(new Event("input")); note(); };
        const enter = (shiftKey) => {
            box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", shiftKey })); note();
        };
        type("TIME <= 2024-01-01 00:50:0"); enter(false); enter(true); enter(true); type("(.*"); type("#0");
        document.body.dataset.seen = seen.join(";");
    """
    seen = dict(scripted(script, tmp_path))["body"]["data-seen"].split(";")
    assert seen == ["1 of 5/1502", "2 of 5/1503", "1 of 5/1502", "5 of 5/1506", "no match/1506", "1 of 1/1"]
