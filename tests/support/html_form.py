"""What a browser would post for a page's form, with nothing changed."""

from html.parser import HTMLParser


class FormFields(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.values = {}
        self.select = None
        self.textarea = None
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        name = attributes.get("name")
        if tag == "input" and name:
            if attributes.get("type") != "checkbox":
                self.values.setdefault(name, []).append(attributes.get("value") or "")
            elif "checked" in attributes:
                self.values.setdefault(name, []).append(attributes.get("value", "on"))
        elif tag == "textarea":
            self.textarea = self.values.setdefault(name, [])
            self.textarea.append("")
        elif tag == "select":
            self.select = self.values.setdefault(name, [])
            self.select.append(None)
        elif tag == "option" and self.select:
            is_first = self.select[-1] is None
            if is_first or "selected" in attributes:
                self.select[-1] = attributes["value"]

    def handle_data(self, data):
        if self.textarea:
            self.textarea[-1] += data

    def handle_endtag(self, tag):
        if tag == "textarea":
            self.textarea[-1] = self.textarea[-1].removeprefix("\n").replace("\n", "\r\n")
            self.textarea = None
        elif tag == "select":
            if self.select[-1] is None:
                self.select.pop()
            self.select = None


def form_data(page):
    """Each field's name, with the list of its values."""
    return FormFields(page).values
