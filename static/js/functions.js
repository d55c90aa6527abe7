// The dialog for a function: its parameter rows, and its list of operations or tools.
import { on } from "./site.js";

function addRow() {
  const total = document.querySelector("[name=rows-TOTAL_FORMS]");
  const rows = document.getElementById("rows");
  const html = document.getElementById("new-row").innerHTML.replaceAll("__prefix__", total.value++);
  rows.insertAdjacentHTML("beforeend", html);
  return rows.lastElementChild;
}

on("click", "[data-add-row]", () => addRow().querySelector("input").focus());

// A removed row is emptied and hidden, as the server skips a row that has only its defaults.
on("click", "[data-remove-row]", (button) => {
  const row = button.closest(".parameter");
  for (const input of row.querySelectorAll("input")) input.remove();
  row.querySelector("select").value = "string";
  row.hidden = true;
});

on("change", "[name=function-url]", (url) => {
  for (const [, name] of url.value.matchAll(/\{([^{}]+)\}/g)) {
    const names = [...document.querySelectorAll("#rows [name$=-name]")].map((input) => input.value);
    if (names.includes(name)) continue;
    const row = addRow();
    row.querySelector("[name$=-name]").value = name;
    row.querySelector("[name$=-required]").checked = true;
  }
});

let relisting;
on("input", "[data-relist]", (source, { target }) => {
  // Listing from an address sends a request to it, so that waits until the address is complete.
  if (target.name === "function-address") return;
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
