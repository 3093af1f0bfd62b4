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
    tags = rendered(page.page(hostile().view()), tmp_path)
    assert len(levels(tags)) == hostile().n_nodes
    assert [tag for tag, _ in tags if tag in ("script", "img")] == ["script", "script"]


def test_a_deep_tree_opens_to_the_bottom(tmp_path):
    source = re.sub(r'<meta http-equiv="Content-Security-Policy".*', "", page.page(deep().view()))
    found = levels(rendered(source + '<script>document.getElementById("expand").click()</script>', tmp_path))
    assert (len(found), max(found)) == (4001, 2001)
