// Saves the draft as it is typed, and takes in what was changed elsewhere.
// Both happen in one request, which builder/gpts/draft_merge.py answers.
import * as fields from "./draft-fields.js";
import { csrfToken, on, reason } from "./site.js";

const TYPING_PAUSE_MS = 500;
const TYPING_SAVE_MS = 1000;
const POLL_MS = 2000;
const TIMEOUT_MS = 30_000;

const { form } = fields;
const editor = document.querySelector(".editor");
const failure = document.getElementById("failure");
const bases = JSON.parse(form.elements.base.value);
// The last reply's account of the merge.
let merge = { stamp: form.dataset.stamp, conflicts: [], errors: {} };
// The values of the controls that the server has answered for.
let answered = fields.readAll();
// A request that may or may not have been carried out.
let unanswered = null;
let underWay = null;
let queue = Promise.resolve();
let queuedSave = null;
let typingTimer;
let savedAt = 0;

function isDirty() {
  const differs = (values) => fields.keys.some((key) => values[key] !== answered[key]);
  return differs(fields.readAll()) || [underWay, unanswered].some((it) => it && differs(it.values));
}

export const unsavedKeys = () => [...merge.conflicts, ...Object.keys(merge.errors)];
export const isSaved = () => !isDirty() && !unsavedKeys().length;

// Resolves to the data of the reply's #merge, or to the reason that there was no reply.
export function save(extra) {
  clearTimeout(typingTimer);
  savedAt = Date.now();
  if (extra) return enqueue(() => synchronize(extra));
  queuedSave ??= enqueue(() => {
    queuedSave = null;
    return synchronize({});
  });
  return queuedSave;
}

function enqueue(task) {
  queue = queue.then(task, task);
  return queue;
}

async function synchronize(extra) {
  // Newer values would look like a conflict with the lost request's own, so that goes first.
  let outcome = unanswered && (await send(unanswered, {}));
  if (!unanswered) {
    form.elements.base.value = JSON.stringify(bases);
    outcome = await send({ values: fields.readAll(), data: [...new FormData(form)] }, extra);
  }
  failure.lastElementChild.textContent = outcome.failure ?? "";
  failure.hidden = !(outcome.failure && isDirty());
  showState();
  return outcome;
}

async function send(request, extra) {
  underWay = request;
  const xhr = await post(new URLSearchParams([...request.data, ...Object.entries(extra)]));
  underWay = null;
  const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
  const reply = xhr.status === 200 && page.getElementById("merge")?.dataset;
  if (!reply) {
    // A request that breaks the server twice would otherwise hold up all that follow it.
    const isRefused = xhr.status >= 400 && xhr.status < 500;
    const isHopeless = xhr.status === 500 && request === unanswered;
    unanswered = isRefused || isHopeless ? null : request;
    return { failure: reason(xhr) };
  }
  unanswered = null;
  merge = JSON.parse(reply.result);
  takeIn(request.values);
  htmx.swap(form, xhr.responseText, { swapStyle: "none" });
  if (merge.filesChanged) htmx.trigger(document.body, "indexing");
  return reply;
}

function post(body) {
  return new Promise((resolve) => {
    const xhr = new XMLHttpRequest();
    xhr.open("POST", form.action);
    xhr.timeout = TIMEOUT_MS;
    xhr.setRequestHeader("X-CSRFToken", csrfToken());
    xhr.setRequestHeader("HX-Request", "true");
    xhr.onloadend = () => resolve(xhr);
    xhr.send(body);
  });
}

function takeIn(sent) {
  answered = { ...sent };
  for (const key of fields.keys) {
    fields.setError(key, merge.errors[key]);
    if (unsavedKeys().includes(key)) continue;
    if (key in merge.stored) {
      // Typed in since the request left: its base stays, so the next save finds the conflict.
      if (fields.read(key) !== sent[key]) continue;
      fields.write(key, merge.stored[key]);
      answered[key] = fields.read(key);
    }
    bases[key] = merge.bases[key];
  }
}

function showState() {
  editor.classList.toggle("dirty", isDirty());
}

const isOurs = (field) => field.form === form;
on("input", "input, select, textarea", (field) => {
  if (!isOurs(field)) return;
  showState();
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => save(), TYPING_PAUSE_MS);
  // The Create chat leaves a field alone only if it knows of the typing. Half a setting is invalid.
  if (Date.now() - savedAt > TYPING_SAVE_MS && !field.closest("#advanced")) save();
});
on("change", "input, select, textarea", (field) => isOurs(field) && save());
on("submit", "#draft", (_form, event) => event.preventDefault());

// Either choice makes the other side's value the base, so a third change is a conflict again.
on("click", "[data-keep]", (button) => {
  const key = button.closest("[data-conflict]").dataset.conflict;
  if (button.dataset.keep === "other") fields.write(key, merge.stored[key]);
  bases[key] = merge.bases[key];
  fields.control(key).focus({ preventScroll: true });
  save();
});

// A part that a reply leaves as it is stays on the page, with its focus and any half-made click.
document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  const { target, fragment } = detail;
  const markup = (part) => part.innerHTML?.trim().replace(/\s+/g, " ");
  if (target.matches("input, dialog")) return;
  if (markup(target) === markup(fragment)) detail.shouldSwap = false;
  else keepFocus(target);
});

function keepFocus(part) {
  const controls = () => [...part.querySelectorAll("a, button, input, [tabindex]")];
  const index = controls().indexOf(document.activeElement);
  if (index >= 0) queueMicrotask(() => controls()[index]?.focus({ preventScroll: true }));
}

// Asks whether the draft has changed elsewhere, and tries again what could not be saved.
async function poll() {
  if (!failure.hidden) return await save();
  if (document.hidden) return;
  const options = { headers: { "HX-Request": "true" }, signal: AbortSignal.timeout(TIMEOUT_MS) };
  const stamp = await fetch(form.dataset.stampUrl, options)
    .then((reply) => reply.ok && reply.text())
    .catch(() => null);
  if (stamp && stamp !== merge.stamp) await save();
}

function keepPolling() {
  setTimeout(() => poll().finally(keepPolling), POLL_MS);
}
keepPolling();
addEventListener("focus", poll);
document.addEventListener("visibilitychange", () => (isDirty() ? save() : poll()));
document.addEventListener("redraft", () => save());

// The Create chat's cards tell of its changes sooner than the poll does.
const drafted = new Set();
new MutationObserver(() => {
  const known = drafted.size;
  for (const card of document.querySelectorAll("[data-drafted]")) drafted.add(card.dataset.drafted);
  if (drafted.size > known) save();
}).observe(document.querySelector(".preview"), { childList: true, subtree: true });

// A chat's welcome may be older than the last save. The first chat also comes after any typing
// that began, on a slow connection, before this script had come.
on("htmx:load", "#chat", (chat, { target }) => target === chat && save());

addEventListener("beforeunload", (event) => isSaved() || event.preventDefault());
