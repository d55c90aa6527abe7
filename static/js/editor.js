// Tracks whether the draft is saved, so that no run uses an old one and no edit is lost.
import { on } from "./site.js";
import "./flow.js";
import "./functions.js";
import "./uploads.js";

const editor = document.querySelector(".editor");
const draft = document.getElementById("draft");
const waiting = [];
let edits = 0;
let sending = 0;

draft.addEventListener("input", () => {
  edits += 1;
  editor.classList.add("dirty");
});
on("input", "[form=draft]", () => htmx.trigger(draft, "input"));

// On a slow connection, typing can begin before the scripts have come.
addEventListener("load", () => {
  const fields = [...draft.querySelectorAll("input, textarea")];
  if (fields.some((field) => field.value !== field.defaultValue)) htmx.trigger(draft, "input");
});
on("htmx:beforeSend", "#draft, #publish, #publish-now", () => (sending = edits));
on("htmx:afterRequest", "#draft, #publish, #publish-now", (_element, { detail }) => {
  const saved = detail.successful && !document.querySelector("#unsaved .notice");
  if (saved && sending === edits) editor.classList.remove("dirty");
  const unreachable = !detail.xhr.status || detail.xhr.status >= 500;
  if (unreachable) setTimeout(() => htmx.trigger(draft, "change"), 5000);
  if (!saved || sending === edits) waiting.splice(0).forEach((send) => send());
});

on("htmx:confirm", "#composer, #flow button", (_element, event) => {
  if (!editor.classList.contains("dirty")) return;
  event.preventDefault();
  waiting.push(() => event.detail.issueRequest(true));
  htmx.trigger(draft, "change");
});

addEventListener("beforeunload", (event) => {
  if (editor.classList.contains("dirty")) event.preventDefault();
});

// The Create tab changes the draft on the server. What was typed meanwhile is not thrown away.
const drafted = new Set();
const refill = () => editor.classList.contains("dirty") || htmx.trigger("#redraft", "refill");
document.addEventListener("redraft", refill);
new MutationObserver(() => {
  const known = drafted.size;
  for (const change of document.querySelectorAll("[data-drafted]")) {
    drafted.add(change.dataset.drafted);
  }
  if (drafted.size > known) refill();
}).observe(document.querySelector(".preview"), { childList: true, subtree: true });
