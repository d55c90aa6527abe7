// The message box: keeping its unsent text over a reload, and the keys for editing and stopping.
import { on } from "./site.js";

export const messageBox = () => document.querySelector("#composer textarea");

// Where sessionStorage has the unsent text. It changes when a new conversation gets its id.
let storageKey;

function currentStorageKey() {
  const { form } = messageBox();
  return `unsent ${form.getAttribute("hx-post")} ${form.conversation.value}`;
}

// Saves the unsent text. A message that is being sent is saved with its idempotency token: after a
// reload it is back in the box, though the server may have it already.
export function saveUnsent(sending = false) {
  const box = messageBox();
  try {
    sessionStorage.removeItem(storageKey);
    sessionStorage.removeItem(`token ${storageKey}`);
    if (!box.value) return;
    storageKey = currentStorageKey();
    sessionStorage.setItem(storageKey, box.value);
    if (sending) sessionStorage.setItem(`token ${storageKey}`, box.form.once.value);
  } catch {
    // A frame on another site may have no storage.
  }
}

// Puts the unsent text back, once for each message box that appears.
export function restoreUnsent() {
  const box = messageBox();
  if (!box || "restored" in box.dataset) return;
  box.dataset.restored = "";
  try {
    if (!box.value) {
      storageKey = currentStorageKey();
      box.value = sessionStorage.getItem(storageKey) ?? "";
    }
    box.form.once.value = sessionStorage.getItem(`token ${storageKey}`) ?? box.form.once.value;
  } catch {
    // A frame on another site may have no storage.
  }
}

function setEditing(message, editing) {
  message?.classList.toggle("editing", editing);
  const field = editing ? message?.querySelector("textarea") : messageBox();
  field?.focus();
  field?.setSelectionRange(field.value.length, field.value.length);
}

on("input", "#composer textarea", () => saveUnsent());
on("htmx:beforeSend", "#composer", () => saveUnsent(true));

on("click", "[data-edit]", (button) => {
  const isCancel = Boolean(button.closest("form"));
  setEditing(button.closest(".asked"), !isCancel);
});

// Arrow Up in an empty box edits the last message.
on("keydown", "#composer textarea", (field, event) => {
  if (event.key !== "ArrowUp" || event.isComposing || field.value) return;
  event.preventDefault();
  setEditing([...document.querySelectorAll(".asked")].at(-1), true);
});

// Escape cancels an edit or stops the run, unless it has something else to close.
on("keydown", "body", (_body, { key, target, isComposing }) => {
  if (key !== "Escape" || isComposing) return;
  if (document.querySelector("dialog[open], [popover='']:popover-open, .renaming")) return;
  if (target.closest(".editing")) setEditing(target.closest(".asked"), false);
  else if (document.querySelector(".run.working")) document.querySelector("[data-stop]").click();
});
