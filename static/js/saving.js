// Forms of settings: "Saved" beside what was stored, and each error beside its field.
// The server's half is builder/accounts/saving.py.
import { csrfToken, element, notify, on } from "./site.js";

const NOTICES = ".saved-mark, .page .notice[role=status]";
// Saves go one at a time, so that the last change is the one that stays.
let queue = Promise.resolve();
// Counts the changes on the page. Only the newest may be called saved.
let changes = 0;
// The controls that show something other than what is stored.
const unsaved = new WeakSet();

const isCheckbox = (control) => control.type === "checkbox";
const placeOf = (control) => control.closest(".field") ?? control.parentElement;

function valueOf(control) {
  if (!isCheckbox(control)) return control.value;
  return control.checked ? "on" : "";
}

function forgetSaved() {
  changes += 1;
  document.querySelectorAll(NOTICES).forEach((notice) => notice.remove());
}

function describedBy(control, except) {
  const ids = control.getAttribute("aria-describedby")?.split(" ") ?? [];
  return ids.filter((id) => id && id !== except);
}

function clearProblem(control) {
  const problem = placeOf(control).querySelector(".problem");
  if (!problem) return;
  control.removeAttribute("aria-invalid");
  control.setAttribute("aria-describedby", describedBy(control, problem.id).join(" "));
  problem.remove();
}

function showProblem(control, text) {
  // The dialog may have been closed meanwhile.
  if (!control.isConnected) return notify(text);
  clearProblem(control);
  const id = `${control.id || control.name}_error`;
  const problem = element("p", { id, className: "problem", role: "alert", textContent: text });
  if (control.parentElement.matches(".field")) control.after(problem);
  else placeOf(control).append(problem);
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", [id, ...describedBy(control)].join(" "));
  for (let fold = control; (fold = fold.parentElement.closest("details"));) fold.open = true;
}

// Shows the row as it is stored, which another tab may have changed. Typing is left alone.
function showStored(form, { values, texts }) {
  for (const [name, value] of Object.entries(values)) {
    const control = form.elements.namedItem(name);
    if (!control || unsaved.has(control)) continue;
    if (isCheckbox(control)) control.checked = value;
    else if (control.value !== String(value ?? "")) control.value = value ?? "";
  }
  for (const text of form.closest("li")?.querySelectorAll("[data-text]") ?? []) {
    text.textContent = texts[text.dataset.text] ?? text.textContent;
  }
}

// Resolves to what the server stored, or to the reason why it stored nothing.
async function post(form, body) {
  const { offline } = document.body.dataset;
  // With HX-Request, a failure comes as plain text, and never as a page or a redirect.
  const headers = { "X-CSRFToken": csrfToken(), "HX-Request": "true" };
  try {
    const response = await fetch(form.dataset.autosave, { method: "POST", headers, body });
    if (response.ok) return await response.json();
    const ours = response.headers.get("Content-Type")?.startsWith("text/plain");
    return { problem: ours ? await response.text() : `${offline} (${response.status})` };
  } catch {
    return { problem: offline };
  }
}

function save(control) {
  forgetSaved();
  unsaved.add(control);
  // Half a date reads as empty, which would be stored as no date.
  if (control.validity.badInput) return showProblem(control, control.dataset.incomplete);
  const { form } = control;
  const change = changes;
  const value = valueOf(control);
  const body = new URLSearchParams({ [control.name]: value });
  for (const hidden of form.querySelectorAll("[type=hidden]")) body.set(hidden.name, hidden.value);
  queue = queue.then(async () => {
    const reply = await post(form, body);
    if (valueOf(control) !== value || control.validity.badInput) return;
    if (reply.problem) return showProblem(control, reply.problem);
    unsaved.delete(control);
    clearProblem(control);
    showStored(form, reply);
    if (change !== changes) return;
    const notice = element("span", { className: "saved-mark", role: "status" });
    placeOf(control).append(notice);
    notice.textContent = reply.notice;
  });
}

const AUTOSAVED = "[data-autosave] :is(input, select)[name]";
on("input", AUTOSAVED, (control) => unsaved.add(control));
on("change", AUTOSAVED, save);
on("submit", "[data-autosave]", (_form, event) => event.preventDefault());
// Enter tries again after a failure, though nothing has changed.
on("keydown", AUTOSAVED, (control, event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  if (unsaved.has(control)) save(control);
});
// A date that goes from empty to half typed fires no event.
on("focusout", AUTOSAVED, (control) => control.validity.badInput && save(control));

// What was said of earlier input is not true of this one.
on("input", "input[name], select[name]", (control) => {
  forgetSaved();
  control.form?.querySelector(".form-outcome")?.replaceChildren();
});
on("click", "#listing [data-fill]", (button) => {
  const control = document.querySelector(button.dataset.fill);
  clearProblem(control);
  control.dispatchEvent(new Event("input", { bubbles: true }));
});
document.addEventListener("invalid", forgetSaved, true);

on("htmx:beforeRequest", "[hx-post]", forgetSaved);
on("htmx:beforeRequest", "form:has(.form-outcome)", (form) => {
  form.querySelectorAll("[aria-invalid]").forEach(clearProblem);
});
for (const failure of ["htmx:responseError", "htmx:sendError"]) {
  on(
    failure,
    "form:has(.form-outcome)",
    (form) => form.querySelector(".form-outcome").replaceChildren(),
  );
}
on("htmx:afterSwap", "form:has([data-problem-of])", (form) => {
  for (const problem of form.querySelectorAll("[data-problem-of]")) {
    const control = form.elements.namedItem(problem.dataset.problemOf);
    if (!control?.checkVisibility()) continue;
    showProblem(control, problem.querySelector("span").textContent);
    problem.remove();
  }
  form.querySelector("[aria-invalid]")?.focus();
});
