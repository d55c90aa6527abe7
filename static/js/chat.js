// The chat: sending messages, scrolling, and keeping step cards open while they are drawn again.
import { clearFiles, hasFiles } from "./attach.js";
import { messageBox, restoreUnsent, saveUnsent } from "./composer.js";
import { addCopyButtons } from "./copy-buttons.js";
import { isSendKey, notify, on } from "./site.js";

const isFramed = globalThis.top !== globalThis.self;
const openSteps = new Set();
// Whether the thread scrolls by itself as it grows.
let following = true;
let lastTop = 0;

function fitToText() {
  messageBox().style.height = "auto";
  messageBox().style.height = `${messageBox().scrollHeight}px`;
}

on("input", "#composer textarea", fitToText);
on("keydown", "#composer textarea, .asked textarea, [data-reply]", (field, event) => {
  if (!isSendKey(event)) return;
  event.preventDefault();
  field.form.requestSubmit();
});
on("click", "[data-starter]", (button) => {
  messageBox().value = button.value;
  messageBox().form.requestSubmit();
});
// Shows why a stream was refused. EventSource hides the reply, so a plain request has to read it.
on("htmx:sseError", ".run", async (_run, { detail: { source } }) => {
  if (source.readyState !== EventSource.CLOSED) return;
  const reply = await fetch(source.url).catch(() => null);
  if (reply?.status === 429) notify(await reply.text());
  else reply?.body.cancel();
});
on("click", "[data-stop]", () => {
  const url = document.querySelector(".run.working").dataset.stopUrl;
  htmx.ajax("POST", url, { source: document.getElementById("thread"), swap: "none" });
});

on("htmx:beforeRequest", "#composer", (form, event) => {
  // While the GPT is asking something, what is typed here is the answer to it.
  const reply = document.querySelector("[data-reply]");
  if (reply && messageBox().value.trim() && !hasFiles()) {
    event.preventDefault();
    [reply.value, messageBox().value] = [messageBox().value, ""];
    return reply.form.requestSubmit();
  }
  const filled = messageBox().value.trim() || hasFiles();
  const busy = document.querySelector(".run.working");
  form.classList.toggle("queued", Boolean(filled && busy));
  if (!filled || busy) event.preventDefault();
  else document.getElementById("refusal").textContent = "";
});
on("htmx:afterRequest", "#composer", (_form, { detail }) => {
  if (!detail.successful) return;
  // Keep whatever was typed while the message was on its way.
  const sent = detail.requestConfig.formData.get("text").replaceAll("\r\n", "\n");
  if (messageBox().value.startsWith(sent)) {
    messageBox().value = messageBox().value.slice(sent.length);
  }
  fitToText();
  saveUnsent();
  clearFiles();
  // A replayed message was sent before this page loaded, so the page now shows part of it twice.
  if (detail.xhr.getResponseHeader("Idempotent-Replayed")) return location.reload();
  // The server has cancelled whatever was still waiting for an answer.
  for (const card of document.querySelectorAll(".run:not(:last-child) .ask")) card.remove();
  following = true;
  lastTop = 0;
  refresh();
});

on("click", ".step > summary", ({ parentElement: card }) => {
  if (card.open) openSteps.delete(card.id);
  else openSteps.add(card.id);
});
on("scroll", "#scroller", (scroller) => {
  const atEnd = isAtEnd(scroller);
  if (atEnd || scroller.scrollTop < lastTop) following = atEnd;
  lastTop = scroller.scrollTop;
  document.getElementById("chat").classList.toggle("scrolled-up", !following);
});
on("click", "#jump", () => {
  following = true;
  lastTop = 0;
  refresh();
  messageBox().focus();
});

function isAtEnd(scroller) {
  return scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
}

// Sends the message that was typed during a run, once the run has ended. It is held back while the
// run waits for the person, as sending it would cancel the run.
function sendQueuedMessage() {
  const form = document.querySelector("#composer.queued");
  if (!form || document.querySelector(".run.working, .run.waiting .ask")) return;
  form.classList.remove("queued");
  setTimeout(() => form.requestSubmit());
}

// The stream replaces a step's card whenever it changes, and the new one comes folded.
function reopenSteps() {
  for (const id of openSteps) document.getElementById(id)?.setAttribute("open", "");
}

// Keeps the end of the thread in view, unless the person has scrolled up.
function followEnd() {
  const scroller = document.getElementById("scroller");
  if (!scroller?.querySelector(".asked")) return;
  // The person may have scrolled up just now, with the scroll event still to come.
  if (scroller.scrollTop < lastTop && !isAtEnd(scroller)) following = false;
  if (following) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

// Puts the cursor in the field for a reply, when the GPT asks something. Inside another site's page
// browsers refuse `autofocus`, and the chat must not take the cursor from that page.
function focusReply() {
  const reply = document.querySelector("[data-reply]:not([data-seen])");
  if (!reply) return;
  reply.dataset.seen = "";
  if (!isFramed || document.hasFocus()) reply.focus();
}

function refresh() {
  restoreUnsent();
  focusReply();
  addCopyButtons();
  sendQueuedMessage();
  reopenSteps();
  followEnd();
}

// embed.js says when the person has opened the frame. On a phone the keyboard would hide the welcome.
addEventListener("message", ({ source, data }) => {
  if (source !== parent || data !== "opened" || matchMedia("(pointer: coarse)").matches) return;
  (document.querySelector("[data-reply]") ?? messageBox())?.focus();
});

// A picture makes the page longer when it loads.
document.addEventListener("load", refresh, true);
new MutationObserver(refresh).observe(document.querySelector("main"), {
  childList: true,
  subtree: true,
});
refresh();
