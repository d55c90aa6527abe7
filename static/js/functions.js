// The dialog for a function: its parameter rows, and its list of operations or tools.
import { on } from "./site.js";

function addRow() {
  const total = document.querySelector("[name=rows-TOTAL_FORMS]");
  const rows = document.getElementById("rows");
  const html = document.getElementById("new-row").innerHTML.replaceAll("__prefix__", total.value++);
  rows.insertAdjacentHTML("beforeend", html);
  return rows.lastElementChild;
}

on("click", "[data-add-row]", () => addRow().querySelector("[name$=-name]").focus());

// A removed row is emptied and hidden, as the server skips a row that has only its defaults.
on("click", "[data-remove-row]", (button) => {
  const row = button.closest(".parameter");
  row.parentElement.closest("section, details").querySelector("[data-add-row]").focus();
  for (const input of row.querySelectorAll("input, textarea")) input.remove();
  for (const select of row.querySelectorAll("select")) select.selectedIndex = 0;
  row.hidden = true;
});

// The value that was tried in Test is likely the one to keep.
on("change", "#rows [name$=-source]", (source) => {
  const row = source.closest(".parameter");
  row.querySelector("[name$=-value]").value ||= row.querySelector("[name$=-sample]")?.value ?? "";
});

const placeholders = (url) => [...url.matchAll(/\{([^{}]+)\}/g)].map(([, name]) => name);
const rowName = (name) =>
  [...document.querySelectorAll("#rows [name$=-name]")].find((input) => input.value === name);

// What a field held before its latest change.
function replaced(input) {
  const before = input.dataset.before ?? input.defaultValue;
  input.dataset.before = input.value;
  return before;
}

// A {placeholder} and its row keep one name, whichever of them is changed.
on("change", "[name=function-url]", followPlaceholders);
// A row that came only as the field is left would move the buttons from under a click.
on("input", "[name=function-url]", (url) => {
  const now = placeholders(url.value);
  const before = placeholders(url.dataset.before ?? url.defaultValue);
  if (before.every((name) => now.includes(name))) followPlaceholders(url);
});

function followPlaceholders(url) {
  const before = placeholders(replaced(url));
  if (!url.form.elements["function-method"]) return;
  const now = placeholders(url.value);
  const gone = before.filter((name) => !now.includes(name));
  const added = [...new Set(now)].filter((name) => !rowName(name));
  const renamed = gone.length === 1 && added.length === 1 && rowName(gone[0]);
  for (const name of added) {
    const input = renamed || addRow().querySelector("[name$=-name]");
    input.value = input.dataset.before = name;
    if (!renamed) input.closest(".parameter").querySelector("[name$=-required]").checked = true;
  }
}

on("change", "#rows [name$=-name]", (input) => {
  if (!input.value || !input.form.elements["function-method"]) return;
  const url = input.form.elements["function-url"];
  url.value = url.value.replaceAll(`{${replaced(input)}}`, () => `{${input.value}}`);
  url.dataset.before = url.value;
});

// A method that changes something starts by asking. For a GET, a tick that was chosen stays.
on("change", "#asks", (box) => box.dataset.chosen = box.checked);
on("change", "[name=function-method]", (method) => {
  const box = document.getElementById("asks");
  box.checked = method.value !== "GET" || box.dataset.chosen === "true";
});

// Authentication that a schema suggested follows the next schema, until the person touches it.
on("input", "#auth", (auth) => auth.querySelector("[name=auth-suggested]")?.remove());

let relisting;
on("input", "[data-relist]", (source, { target }) => {
  const name = target.name.replace("function-", "");
  if (["text", "file", "address"].includes(name)) {
    const fields = target.form.elements;
    fields["function-latest"].value = name;
    // Otherwise choosing the same file again would not count as a change.
    if (name !== "file") fields["function-file"].value = "";
  }
  // Listing from an address sends a request to it, so that waits until the address is complete.
  if (name === "address") return;
  clearTimeout(relisting);
  relisting = setTimeout(() => htmx.trigger(source, "relist"), 500);
});
on("change", "[name=function-address]", (address) => htmx.trigger(address, "relist"));

on("click", "[data-tick]", (button) => {
  for (const box of button.form.querySelectorAll("[name=ticked]")) {
    box.checked = Boolean(button.dataset.tick);
  }
});

// Enter in these fields sends the test or lists the address, instead of saving the whole form.
on("keydown", ".trial input, [name=function-address]", (input, event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  const send = input.closest(".trial")?.querySelector("[data-enter]");
  if (send) send.click();
  else input.blur();
});
