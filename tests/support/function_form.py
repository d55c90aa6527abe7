"""What the browser posts for the form that adds or changes a function."""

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
