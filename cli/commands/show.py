"""`mcdiarmid show`: a saved model's tree and its evidence, as text or as a web page."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options


def show(
    model: options.Model,
    page: Annotated[Path | None, Argument(help="With --html: write here, not to standard output.")] = None,
    html: Annotated[bool, Option("--html", help="One self-contained web page, in place of text.")] = False,
    depth: Annotated[int | None, Option(metavar="N", min=0, help="Leave out nodes deeper than this.")] = None,
    brief: Annotated[bool, Option("--brief", help="Text: leave out the evidence.")] = False,
    exact: Annotated[bool, Option("--exact", help="Text: shorten no threshold or set of values.")] = False,
) -> None:
    """Show a tree, with the evidence for each split and each leaf's progress towards one."""
    from ...tree.learner import Learner
    from ...tree.views import text
    from ...tree.views.page import page as web_page

    if html and (brief or exact):
        raise ValueError("--brief and --exact are for text; the page has the details beside the tree")
    if page and not html:
        raise ValueError(f"to write a page to {page}, add --html; text goes to standard output")
    if page and page.is_file() and (page.suffix.lower() not in (".html", ".htm") or page.samefile(model)):
        raise ValueError(f"{page} exists and is not a web page, so it is not overwritten")
    tree = Learner.load(model)
    if page:
        page.write_bytes(web_page(tree.report(), depth).encode())
    else:
        parts = [web_page(tree.report(), depth)] if html else text.lines(tree.report(), depth, exact, brief)
        sys.stdout.buffer.writelines(f"{part}\n".encode() for part in parts)  # UTF-8, whatever the locale
