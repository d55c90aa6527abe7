// The parameter rows of the function form.
import { on } from "./site.js";

function addRow() {
  const total = document.querySelector("[name=rows-TOTAL_FORMS]");
  const rows = document.getElementById("rows");
  const html = document.getElementById("new-row").innerHTML.replaceAll("__prefix__", total.value++);
  rows.insertAdjacentHTML("beforeend", html);
  return rows.lastElementChild;
}

on("click", "[data-add-row]", () => addRow().querySelector("input").focus());

// The server skips a row that is as it was when new.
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
