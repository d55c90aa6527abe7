// The message box, scrolling, and keeping step cards open while they are drawn again.
import { clearFiles, hasFiles } from "./attach.js";
import { box, furnish, remember } from "./comforts.js";
import { notify, on } from "./site.js";

const opened = new Set();
let following = true;
let lastTop = 0;

function fit() {
  box().style.height = "auto";
  box().style.height = `${box().scrollHeight}px`;
}

on("input", "#composer textarea", fit);
on("keydown", "#composer textarea, .asked textarea, [data-reply]", (field, event) => {
  // Safari ends a composition before the Enter that confirms it, and marks that key as 229.
  const composing = event.isComposing || event.keyCode === 229;
  if (event.key !== "Enter" || event.shiftKey || composing) return;
  event.preventDefault();
  field.form.requestSubmit();
});
on("click", "[data-starter]", (button) => {
  box().value = button.value;
  box().form.requestSubmit();
});
// A stream that was refused is tried again by itself. Only a plain request can read the reason.
on("htmx:sseError", ".run", async (run, { detail: { source } }) => {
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
  if (reply && box().value.trim() && !hasFiles()) {
    event.preventDefault();
    [reply.value, box().value] = [box().value, ""];
    return reply.form.requestSubmit();
  }
  const [filled, busy] = [box().value.trim() || hasFiles(), document.querySelector(".run.working")];
  form.classList.toggle("queued", Boolean(filled && busy));
  if (!filled || busy) event.preventDefault();
  else document.getElementById("refusal").textContent = "";
});
on("htmx:afterRequest", "#composer", (form, { detail }) => {
  if (!detail.successful) return;
  // Keep whatever was typed while the message was on its way.
  const sent = detail.requestConfig.formData.get("text").replaceAll("\r\n", "\n");
  if (box().value.startsWith(sent)) box().value = box().value.slice(sent.length);
  fit();
  remember();
  clearFiles();
  // The server had it before this page was loaded, so some of the reply is here twice.
  if (detail.xhr.getResponseHeader("Idempotent-Replayed")) return location.reload();
  // The server has cancelled whatever was still waiting for an answer.
  for (const card of document.querySelectorAll(".run:not(:last-child) .ask")) card.remove();
  following = true;
  lastTop = 0;
  refresh();
});

on("click", ".step > summary", ({ parentElement: card }) => (card.open ? opened.delete(card.id) : opened.add(card.id)));
on("scroll", "#scroller", (scroller) => {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
  if (atEnd || scroller.scrollTop < lastTop) following = atEnd;
  lastTop = scroller.scrollTop;
  document.getElementById("chat").classList.toggle("away", !following);
});
on("click", "#jump", () => {
  [following, lastTop] = [true, 0];
  refresh();
  box().focus();
});

function refresh() {
  furnish();
  // A run that waits for the person keeps the message back: sending it would cancel the run.
  const queued = document.querySelector("#composer.queued");
  if (queued && !document.querySelector(".run.working, .run.waiting .ask")) {
    queued.classList.remove("queued");
    setTimeout(() => queued.requestSubmit());
  }
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  const scroller = document.getElementById("scroller");
  if (!scroller?.querySelector(".asked")) return;
  // A scroll event may still be on its way.
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
  if (scroller.scrollTop < lastTop && !atEnd) following = false;
  if (following) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

// A picture makes the page longer when it comes.
document.addEventListener("load", refresh, true);
new MutationObserver(refresh).observe(document.querySelector("main"), { childList: true, subtree: true });
refresh();
