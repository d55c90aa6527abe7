// The small things of a chat: an unsent message, keys, editing, and Copy on code and tables.
import { element, on } from "./site.js";

export const box = () => document.querySelector("#composer textarea");
const place = () => `unsent ${box().form.getAttribute("hx-post")} ${box().form.conversation.value}`;
let kept;

// A frame on another site may have no storage. A message that is on its way is kept with its token:
// after a reload it is back in the box, though the server may have it already.
export function remember(sending = false) {
  try {
    sessionStorage.removeItem(kept);
    sessionStorage.removeItem(`token ${kept}`);
    if (!box().value) return;
    sessionStorage.setItem((kept = place()), box().value);
    if (sending) sessionStorage.setItem(`token ${kept}`, box().form.once.value);
  } catch {}
}

function recall() {
  box().dataset.recalled = "";
  try {
    box().value ||= sessionStorage.getItem((kept = place())) ?? "";
    box().form.once.value = sessionStorage.getItem(`token ${kept}`) ?? box().form.once.value;
  } catch {}
}

function edit(asked, editing) {
  asked?.classList.toggle("editing", editing);
  const field = editing ? asked?.querySelector("textarea") : box();
  field?.focus();
  field?.setSelectionRange(field.value.length, field.value.length);
}

on("input", "#composer textarea", () => remember());
on("htmx:beforeSend", "#composer", () => remember(true));
on("click", "[data-edit]", (button) => edit(button.closest(".asked"), !button.closest("form")));
on("keydown", "#composer textarea", (field, event) => {
  if (event.key !== "ArrowUp" || event.isComposing || field.value) return;
  event.preventDefault();
  edit([...document.querySelectorAll(".asked")].at(-1), true);
});
on("keydown", "body", (body, { key, target, isComposing }) => {
  if (key !== "Escape" || isComposing || document.querySelector("dialog[open], [popover='']:popover-open, .renaming")) return;
  if (target.closest(".editing")) edit(target.closest(".asked"), false);
  else if (document.querySelector(".run.working")) document.querySelector("[data-stop]").click();
});

// With tabs between its cells, a table can be pasted into a spreadsheet, where none must be a formula.
const cellOf = (cell) => cell.textContent.replace(/\s+/g, " ").trim().replace(/^(?=[=@]|[-+](?![\d.,]+%?$))/, "'");
const textOf = (block) => (block.rows ? [...block.rows].map((row) => [...row.cells].map(cellOf).join("\t")).join("\n") : block.textContent);

export function furnish() {
  if (box() && !("recalled" in box().dataset)) recall();
  for (const block of document.querySelectorAll(".run:not(.working) .answer :is(pre, table):not([tabindex])")) {
    const button = element("button", { className: "ghost small copy-block", textContent: document.body.dataset.copyLabel });
    button.dataset.copy = textOf(block);
    block.tabIndex = 0;
    block.before(button);
  }
}
