// What every page needs: notices, the dialog, copying, and the tokens that requests carry.
const dialog = document.getElementById("dialog");
const toast = document.getElementById("toast");
let toastTimer;
// Whether the last reply told the page to reload or to go elsewhere.
let isFollowingReply = false;

// Listens on the document, so that it also covers elements that HTMX adds later.
export function on(type, selector, handle) {
  const listen = (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  };
  document.addEventListener(type, listen, type === "toggle" || type === "scroll");
}

export function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// Whether this is the Enter that sends a message, and not one for a new line or an input method.
export function isSendKey(event) {
  // Safari ends a composition before the Enter that confirms it, and marks that key as 229.
  const composing = event.isComposing || event.keyCode === 229;
  return event.key === "Enter" && !event.shiftKey && !composing;
}

export function notify(text, seconds = 7) {
  toast.textContent = text;
  // Showing it anew puts it above an open dialog.
  toast.togglePopover(false);
  toast.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.togglePopover(false), seconds * 1000);
}

// The CSRF token is read from the cookie, as signing in again in another tab replaces it.
export function csrfToken() {
  return document.cookie.match(/(?:^|; )gptsmith_csrf=([^;]+)/)?.[1] ?? document.body.dataset.csrf;
}

// Why a request failed. Only our own plain-text replies are shown, never a proxy's error page.
export function reason(xhr) {
  const ours = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  return ours ? xhr.responseText : `${document.body.dataset.offline} (${xhr.status || "…"})`;
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
});
document.addEventListener("htmx:responseError", ({ detail }) => {
  const place = detail.elt.querySelector("[data-refusal]");
  if (place) place.textContent = reason(detail.xhr);
  else notify(reason(detail.xhr));
});
document.addEventListener("htmx:sendError", () => notify(document.body.dataset.offline));

// Idempotency tokens: the server acts once on each, so a form that stays on the page needs a new
// one to be used again. It keeps its token if the reply leaves the page or the outcome is unknown.
const tokens = () => [...document.getElementsByName("once")];
function renew(field) {
  field.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
}
document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, requestConfig } }) => {
  const leaves = xhr.getResponseHeader("HX-Redirect") || xhr.getResponseHeader("HX-Refresh");
  isFollowingReply = Boolean(leaves);
  if (leaves || xhr.status >= 500) return;
  tokens().filter((field) => field.value === requestConfig.formData.get("once")).forEach(renew);
});
addEventListener("pageshow", ({ persisted }) => persisted && tokens().forEach(renew));

// The second click of a double click is dropped after a submit. A quick reply may by then have put
// a new token, or another button such as Stop, under the pointer.
let submitted = false;
function dropSecondClick(event) {
  if (submitted && event.detail > 1) {
    event.preventDefault();
    return event.stopPropagation();
  }
  const button = event.target.closest?.("button");
  submitted = button?.name === "once" || (button?.type === "submit" && Boolean(button.form?.once));
}
document.addEventListener("click", dropSecondClick, true);

// A browser opens a file that no part of the page takes, and what was typed there is lost.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.defaultPrevented || !event.dataTransfer?.types.includes("Files")) return;
    if (event.target.matches?.("input[type=file]")) return;
    event.preventDefault();
    event.dataTransfer.dropEffect = "none";
  });
}

new MutationObserver(() => {
  if (dialog.childElementCount && !dialog.open) dialog.showModal();
}).observe(dialog, { childList: true });
dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());

// A form with a Cancel button is saved only as a whole, so any other way out of it asks first.
let hasUnsavedDialog = false;
const mayLeaveDialog = () => !hasUnsavedDialog || confirm(document.body.dataset.discard);
on("input", "#dialog form:has(footer [data-close])", () => (hasUnsavedDialog = true));
dialog.addEventListener("close", () => (hasUnsavedDialog = false));
dialog.addEventListener("cancel", (event) => {
  // A file input sends this too, when no file was chosen.
  if (event.target === dialog && !mayLeaveDialog()) event.preventDefault();
});
on("htmx:confirm", "[data-back]", (_button, event) => {
  if (mayLeaveDialog()) hasUnsavedDialog = false;
  else event.preventDefault();
});
addEventListener("beforeunload", (event) => {
  if (hasUnsavedDialog && !isFollowingReply) event.preventDefault();
});

document.addEventListener("notify", ({ detail }) => notify(detail.text, 3));
document.addEventListener("close-dialog", () => dialog.close());
// A dialog that follows something has nothing more to show once that has been deleted.
on("htmx:responseError", "#dialog [hx-trigger^=every]", (_poll, { detail }) => {
  if (detail.xhr.status === 404) dialog.close();
});
on("click", "[data-close]", (button) => {
  if (button.closest("footer") || mayLeaveDialog()) dialog.close();
});
on("click", "dialog:has(> .side)", (panel, event) => event.target === panel && dialog.close());

on("click", "[data-copy]", async (button) => {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(button.dataset.copy);
  } else {
    // Plain http on a local network has no clipboard API.
    const field = element("textarea", { value: button.dataset.copy });
    button.after(field);
    field.select();
    document.execCommand("copy");
    field.remove();
  }
  notify(document.body.dataset.copied, 1.5);
});

on("click", "[data-fill]", (button) => {
  document.querySelector(button.dataset.fill).value = button.value;
});

on("click", "[data-rename]", (button) => {
  const entry = button.closest(".entry");
  entry.classList.add("renaming");
  entry.querySelector("input").select();
});
on("keydown", ".renaming input", (input, event) => {
  if (event.key !== "Escape") return;
  input.form.reset();
  input.blur();
});
on("focusout", ".renaming", (entry, event) => {
  if (event.target.matches("input")) entry.classList.remove("renaming");
});

// A button that gives way to its opposite, as Refresh does to Stop, is not undone by a double click.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest?.("[data-single-click]")) event.stopPropagation();
}, { capture: true });
