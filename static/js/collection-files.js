// A collection's list of files: its paging, its polling, and a selection that outlasts both.
import { on } from "./site.js";

const POLL_MILLISECONDS = 1500;
// A longer list costs the server more, so it is asked for less often.
const MAX_POLLED_QUICKLY = 1000;
const SLOW_POLL_MILLISECONDS = 4000;
const filter = document.getElementById("file-filter");
const list = document.getElementById("file-rows");
// Absent for a person who cannot edit.
const selection = document.getElementById("selection");
// The ids of the rows that are ticked, on any page. With `isAll`, every row that matches is.
const ticked = new Set();
let isAll = false;

export const withCount = (wording, count) => wording.replace("{count}", count.toLocaleString("en"));
const boxes = () => [...list.querySelectorAll("[type=checkbox]")];
const matching = () => Number(list.firstElementChild.dataset.matching);

// The list

let isLoading = false;
filter.addEventListener("htmx:beforeSend", ({ detail: { xhr } }) => {
  isLoading = true;
  xhr.addEventListener("loadend", () => (isLoading = false));
});
// The collection has been deleted, or is no longer shared with this person.
filter.addEventListener("htmx:responseError", ({ detail }) => {
  if (detail.xhr.status === 404) list.firstElementChild.removeAttribute("data-busy");
});

// A button that is replaced while it is held down gets no click, so that reply waits for the next.
let isPressed = false;
let isStale = false;
list.addEventListener("pointerdown", () => (isPressed = true));
for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(type, () => (isPressed = false));
}
list.addEventListener("htmx:beforeSwap", ({ detail }) => {
  isStale = isPressed;
  if (isPressed) detail.shouldSwap = false;
});

function poll() {
  const willChange = isStale || list.querySelector("[data-busy]");
  if (willChange && !isLoading && !document.hidden) htmx.trigger(filter, "refresh");
  const isLong = Number(list.firstElementChild.dataset.all) > MAX_POLLED_QUICKLY;
  setTimeout(poll, isLong ? SLOW_POLL_MILLISECONDS : POLL_MILLISECONDS);
}
setTimeout(poll, POLL_MILLISECONDS);

// The page's address has the search, so that a reload keeps it.
list.addEventListener("htmx:afterSwap", () => {
  const fields = [...new FormData(filter)];
  const chosen = fields.filter(([name, value]) => value && !(name === "page" && value === "1"));
  const address = new URL(location);
  address.search = new URLSearchParams(chosen);
  if (address.href !== location.href) history.replaceState(null, "", address);
  drawSelection();
});

filter.addEventListener("input", () => {
  filter.elements.page.value = 1;
  // What is selected is always among what matches, so that nothing is removed unseen.
  clearSelection();
});

on("click", "#file-rows [data-page]", (button) => {
  filter.elements.page.value = button.dataset.page;
  htmx.trigger(filter, "refresh");
  filter.scrollIntoView({ block: "nearest" });
});

// The selection

const selectPage = document.getElementById("select-page");
const selectAll = document.getElementById("select-all");
const label = document.getElementById("selected-count");
const labelForNone = label?.textContent;

function clearSelection() {
  ticked.clear();
  isAll = false;
  drawSelection();
}

function drawSelection() {
  if (!selection) return;
  const shown = boxes();
  // With every match in sight, a row that is not among them has gone.
  if (shown.length === matching()) {
    const ids = new Set(shown.map((box) => box.value));
    for (const id of ticked) if (!ids.has(id)) ticked.delete(id);
  }
  for (const box of shown) box.checked = isAll || ticked.has(box.value);
  const count = isAll ? matching() : ticked.size;
  selectPage.checked = shown.length > 0 && shown.every((box) => box.checked);
  selectPage.indeterminate = count > 0 && !selectPage.checked;
  label.textContent = count ? withCount(selection.dataset.selected, count) : labelForNone;
  selectAll.textContent = withCount(selection.dataset.selectAll, matching());
  selectAll.hidden = !count || count >= matching();
  document.getElementById("selection-actions").hidden = !count;
  for (const button of selection.querySelectorAll("[data-confirm]")) {
    button.setAttribute("hx-confirm", withCount(button.dataset.confirm, count));
  }
  const fields = selection.elements;
  fields.rows.value = [...ticked].join(" ");
  fields.all.value = isAll ? "on" : "";
  fields.find.value = filter.elements.find.value;
  fields.state.value = filter.elements.state.value;
}

on("change", "#file-rows [type=checkbox]", () => {
  if (isAll) ticked.clear();
  isAll = false;
  for (const box of boxes()) {
    if (box.checked) ticked.add(box.value);
    else ticked.delete(box.value);
  }
  drawSelection();
});

on("change", "#select-page", () => {
  if (!selectPage.checked) return clearSelection();
  for (const box of boxes()) ticked.add(box.value);
  drawSelection();
});

on("click", "#select-all", () => {
  isAll = true;
  drawSelection();
  selectPage.focus();
});

on("htmx:afterRequest", "#selection", (_form, { detail }) => detail.successful && clearSelection());
drawSelection();
