// The editor's page: the full-screen view, and waiting for the draft to be saved before it is used.
import { control } from "./draft-fields.js";
import { isSaved, save, unsavedKeys } from "./draft.js";
import { notify, on } from "./site.js";
import "./flow.js";
import "./functions.js";
import "./drops.js";
import { askAboutFiles } from "./publish.js";
import { hasUnsentFiles } from "./uploads.js";

const editor = document.querySelector(".editor");
const configure = document.querySelector(".configure");
const instructions = control("instructions");
const isWriting = () => editor.classList.contains("writing");
let scrolled = 0;

// The same field grows to fill the page, so its caret, its undo history and its saving go on.
function setWriting(writing) {
  if (writing) scrolled = configure.scrollTop;
  editor.classList.toggle("writing", writing);
  if (!writing) configure.scrollTop = scrolled;
  instructions.focus({ preventScroll: true });
}
on("click", "#full-screen", () => setWriting(!isWriting()));

// This listens first, as the chat takes Escape to mean Stop.
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.isComposing || !isWriting()) return;
  if (document.querySelector("dialog[open], #more:popover-open")) return;
  event.stopPropagation();
  setWriting(false);
}, true);

// Brings a field into view, out of whatever hides it.
function reveal(key) {
  const field = control(key);
  if (isWriting() && field !== instructions) setWriting(false);
  document.querySelector("[name=pane]:not(.shows-chat)").checked = true;
  field.closest("details")?.setAttribute("open", "");
  field.focus();
}
on("click", "[data-reveal]", (button) => reveal(button.dataset.reveal));

let isPublishing = false;

async function publish(stage) {
  if (isPublishing) return;
  isPublishing = true;
  const unsent = hasUnsentFiles() ? { unsent: "on" } : {};
  const outcome = await save({ publish: stage, ...unsent }).finally(() => (isPublishing = false));
  const refusal = outcome.failure || outcome.refused;
  if (!refusal) return askAboutFiles(() => publish("waiting"));
  document.getElementById("dialog").close();
  notify(refusal);
  if (outcome.lookAt) reveal(outcome.lookAt);
}
on("click", "[data-publish]", (button) => publish(button.dataset.publish));

// A dialog's button that posts the form takes its turn among the saves too.
on("htmx:confirm", "[name=publish]", (button, event) => {
  event.preventDefault();
  publish(button.value);
});

// These use the draft as the server has it.
const USERS_OF_THE_DRAFT = "#composer, #flow button, .bar button:not([hx-confirm])";
on("htmx:confirm", USERS_OF_THE_DRAFT, async (_element, event) => {
  if (!editor.classList.contains("dirty")) return;
  event.preventDefault();
  await save();
  event.detail.issueRequest(false);
});

on("click", ".configure a, .editor > .bar a", async (link, event) => {
  const opensElsewhere = link.target || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!editor.classList.contains("dirty") || opensElsewhere) return;
  event.preventDefault();
  await save();
  location.assign(link.href);
});

async function previewAsVisitor(link, event) {
  if (isSaved() || event.button > 1) return;
  event.preventDefault();
  // A browser lets a tab be opened only during the click.
  const tab = open("", "_blank");
  const { failure } = await save();
  if (!failure && !unsavedKeys().length) return tab?.location.replace(link.href);
  tab?.close();
  notify(link.dataset.unsaved);
}
on("click", "#as-visitor", previewAsVisitor);
on("auxclick", "#as-visitor", previewAsVisitor);

// Without this, choosing the same file again would be no change.
on("htmx:afterRequest", "#picture form", (form) => form.reset());
on("click", "#picture > button", () => document.querySelector("#picture input").focus());
on("click", "#messages > button", (button) => button.parentElement.remove());
