"""For tests that match HTML as text, whichever way its template is laid out."""

import re


def one_line(html):
    """The HTML with each run of whitespace as one space, and none before a tag's closing `>`."""
    return re.sub(r"\s+", " ", html).replace(" >", ">")
