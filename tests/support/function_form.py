"""What the browser posts for the form that adds or changes a function."""

from html.parser import HTMLParser

from builder.gpts.models import GPT

URL = "https://shop.example/orders/{id}"


def form(*rows, secret_header=None, secret="", **fields):
    """The form's data. Each of `rows` is one parameter, of type string unless it says otherwise."""
    fields = {"name": "order", "method": "GET", "url": URL} | fields
    data = {f"function-{name}": value for name, value in fields.items()}
    if secret_header is not None:
        data |= {"auth-kind": "header", "auth-name": secret_header, "auth-secret": secret}
    for number, row in enumerate(rows):
        data |= {f"rows-{number}-{key}": value for key, value in ({"type": "string"} | row).items()}
    return data | {"rows-TOTAL_FORMS": len(rows), "rows-INITIAL_FORMS": 0}


class _Controls(HTMLParser):
    """The values that a browser would post for the controls of some HTML, as a list for each."""

    def __init__(self, page):
        super().__init__()
        self.values = {}
        self._open = None
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "option" and self._open:
            if "selected" in given or self._open == [None]:
                self._open[:] = [given["value"]]
        elif "name" not in given or "__prefix__" in given["name"] or given.get("type") == "file":
            return
        elif tag in ("select", "textarea"):
            self._open = self.values[given["name"]] = [None if tag == "select" else ""]
        elif tag == "input":
            values = self.values.setdefault(given["name"], [])
            if given.get("type") != "checkbox":
                values.append(given.get("value", ""))
            elif "checked" in given:
                values.append(given.get("value", "on"))

    def handle_data(self, data):
        if self._open and self.lasttag == "textarea":
            self._open[0] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


class FunctionDialog:
    """The dialog of a GPT's first function, or of a new one of a `kind`, as a browser holds it."""

    def __init__(self, client, gpt, kind=None):
        which = f"new?kind={kind}" if kind else GPT.objects.get(pk=gpt.pk).spec.functions[0].id
        self.client = client
        self.url = f"/gpts/{gpt.pk}/functions/{which}"
        self.page = client.get(self.url).text
        self.values = _Controls(self.page).values

    def post(self, changes=None):
        self.values |= changes or {}
        return self.client.post(self.url, self.values)

    def press(self, action, changes=None):
        """Presses a button. The controls in its reply take the place of those with their names."""
        self.values |= changes or {}
        page = self.client.post(self.url, self.values | {"action": action}).text
        self.values |= _Controls(page).values
        return page

    def save(self, changes=None):
        """Presses Save, which must be accepted, and returns the editor's new list."""
        response = self.post(changes)
        assert "close-dialog" in response.get("HX-Trigger", ""), response.text
        return response.text
