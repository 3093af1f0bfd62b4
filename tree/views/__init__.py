"""A tree as a reader sees it: evidence, text, a web page and explanations."""
