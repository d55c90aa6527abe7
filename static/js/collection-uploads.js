// Sends files, folders and zips to a collection, many to a request, and sums up what came of them.
// The server's half is builder/collections/views/uploads.py.
import { withCount } from "./collection-files.js";
import { csrfToken, element, notify, on, reason } from "./site.js";

// Django takes at most 100 files in a request.
const BATCH_FILES = 50;
const BATCH_BYTES = 8 * 2 ** 20;
const MAX_NAMED_FAILURES = 200;
const drop = document.getElementById("collection-drop");
const words = drop.dataset;
const summary = document.getElementById("upload-summary");
// Each has a `file`, its `path`, and the `url` that it goes to.
let waiting = [];
// The upload that is under way or has just ended. Files that are chosen meanwhile join it.
let run = null;

// Choosing

// The server leaves these out too. This spares sending it a whole .git folder.
const isHidden = (path) => path.split("/").some((name) => name.startsWith("."));
const isZip = ({ path }) => /\.zip$/i.test(path);

function begin() {
  if (run?.isBusy) return;
  run = { counts: {}, failures: new Map(), bytes: 0, sentBytes: 0, problem: "" };
}

function note({ path, outcome, reason }) {
  run.counts[outcome] = (run.counts[outcome] ?? 0) + 1;
  if (outcome !== "failed") return;
  if (!run.failures.has(reason)) run.failures.set(reason, []);
  run.failures.get(reason).push(path);
}

const fail = (path, reason) => note({ path, outcome: "failed", reason });

// Takes things with a `path` and, unless it could not be opened, a `file`.
function upload(chosen, url = words.upload) {
  if (!chosen.length) return notify(words.noFiles);
  begin();
  const paths = new Set();
  for (const { file, path } of chosen) {
    const key = path.normalize("NFKC").toUpperCase().toLowerCase();
    if (isHidden(path) && url === words.upload) note({ path, outcome: "skipped" });
    else if (!file) fail(path, words.unopened);
    else if (file.size > Number(words.limit)) fail(path, words.tooLarge);
    else if (paths.has(key)) fail(path, words.samePath);
    else {
      paths.add(key);
      waiting.push({ file, path, url });
      run.bytes += file.size;
    }
  }
  if (!run.isBusy) sendAll();
  summary.scrollIntoView({ block: "nearest" });
}

on("change", "#choose-files, #choose-folder", (input) => {
  upload([...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));
  input.value = "";
});

const replacement = document.getElementById("choose-replacement");
on("click", "[data-replace]", (button) => {
  replacement.dataset.url = button.dataset.replace;
  replacement.click();
});
replacement.addEventListener("change", () => {
  const [file] = replacement.files;
  if (file) upload([{ file, path: file.name }], replacement.dataset.url);
  replacement.value = "";
});

async function collect(entry, found) {
  const path = entry.fullPath.slice(1);
  if (isHidden(path)) return found.push({ path });
  try {
    if (entry.isFile) return found.push({ path, file: await new Promise(entry.file.bind(entry)) });
    const reader = entry.createReader();
    // Each call gives only some of a folder's entries.
    for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length;) {
      await Promise.all(some.map((inner) => collect(inner, found)));
    }
  } catch {
    found.push({ path });
  }
}

async function takeDropped(items) {
  // The items are gone once the event has ended, so all are taken before anything is awaited.
  const dropped = [...items]
    .filter((item) => item.kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = [];
  for (const [entry, file] of dropped) {
    if (entry?.isDirectory) await collect(entry, found);
    else if (file) found.push({ file, path: file.name });
  }
  upload(found);
}

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    drop.classList.toggle("dragover", type === "dragover");
    if (type === "drop") takeDropped(event.dataTransfer.items);
  });
}

// Sending

// A zip goes alone, as the zips of one request share the limit on what is unpacked.
function nextBatch() {
  const isAlone = (item) => isZip(item) || item.url !== words.upload;
  let count = 1;
  let bytes = waiting[0].file.size;
  while (count < Math.min(waiting.length, BATCH_FILES) && !isAlone(waiting[0])) {
    bytes += waiting[count].file.size;
    if (bytes > BATCH_BYTES || isAlone(waiting[count])) break;
    count += 1;
  }
  return waiting.splice(0, count);
}

// One file that has been moved since it was chosen would break off its whole request.
async function readable(batch) {
  const start = ({ file }) => file.slice(0, 1).arrayBuffer().catch(() => null);
  const starts = await Promise.all(batch.map(start));
  batch.forEach(({ path }, index) => starts[index] || fail(path, words.unopened));
  return batch.filter((_item, index) => starts[index]);
}

async function sendAll() {
  run.isBusy = true;
  draw();
  while (waiting.length) {
    const batch = await readable(nextBatch());
    if (batch.length && !run.isStopped) await send(batch);
    if (run.problem) waiting = [];
  }
  run.isBusy = false;
  draw();
  htmx.trigger(document.body, "indexing");
}

async function send(batch) {
  const [xhr, body] = [new XMLHttpRequest(), new FormData()];
  for (const { file, path } of batch) {
    body.append("path", path);
    body.append("file", file, file.name);
  }
  const sentBefore = run.sentBytes;
  const bytes = batch.reduce((sum, { file }) => sum + file.size, 0);
  xhr.upload.onprogress = ({ loaded, total }) => {
    run.sentBytes = sentBefore + (bytes * loaded) / total;
    draw();
  };
  const reply = { position: 0 };
  xhr.onprogress = () => readLines(xhr, reply);
  xhr.open("POST", batch[0].url);
  xhr.setRequestHeader("X-CSRFToken", csrfToken());
  xhr.setRequestHeader("HX-Request", "true");
  run.xhr = xhr;
  await new Promise((resolve) => {
    xhr.onloadend = resolve;
    xhr.send(body);
  });
  readLines(xhr, reply);
  if (reply.done || run.isStopped) return;
  // These are about the files that were sent, so the rest may still get through.
  if ([400, 409, 413].includes(xhr.status)) {
    const why = xhr.status === 413 ? words.refusedSize : reason(xhr);
    return batch.forEach(({ path }) => fail(path, why));
  }
  run.problem = reply.problem ?? (xhr.status >= 400 ? reason(xhr) : words.brokenOff);
}

function readLines(xhr, reply) {
  if (xhr.status !== 200) return;
  const end = xhr.responseText.lastIndexOf("\n") + 1;
  for (const line of xhr.responseText.slice(reply.position, end).split("\n").filter(Boolean)) {
    const { arrivals, ...ending } = JSON.parse(line);
    arrivals.forEach(note);
    Object.assign(reply, ending);
  }
  reply.position = end;
  draw();
  // Once the list has files that are being read, it keeps itself current.
  if (!document.querySelector("#file-rows [data-busy]")) htmx.trigger(document.body, "indexing");
}

on("click", "#stop-upload", () => {
  waiting = [];
  Object.assign(run, { isStopped: true, problem: words.brokenOff });
  run.xhr?.abort();
});

addEventListener("beforeunload", (event) => run?.isBusy && event.preventDefault());

// The summary

function failureGroup([reason, paths]) {
  const more = paths.length - MAX_NAMED_FAILURES;
  const named = paths.slice(0, MAX_NAMED_FAILURES).join(", ") + (more > 0 ? `, … (+${more})` : "");
  const group = element("div");
  group.append(
    element("p", { className: "problem", textContent: reason }),
    element("p", { className: "hint", textContent: named }),
  );
  return group;
}

function draw() {
  summary.hidden = false;
  summary.classList.toggle("busy", run.isBusy);
  const progress = summary.querySelector("progress");
  // Once all is sent, a zip is being unpacked, and nobody knows for how long.
  if (run.sentBytes < run.bytes) progress.value = run.sentBytes / run.bytes;
  else progress.removeAttribute("value");
  // A screen reader says the counts once, at the end.
  summary.querySelector("[role=status]").ariaBusy = run.isBusy;
  for (const place of summary.querySelectorAll("[data-outcome]")) {
    const count = run.counts[place.dataset.outcome];
    place.textContent = count ? withCount(place.dataset.wording, count) : "";
  }
  document.getElementById("upload-problem").textContent = run.problem;
  const failures = document.getElementById("upload-failures");
  failures.replaceChildren(...[...run.failures].map(failureGroup));
}

on("click", "#dismiss-upload", () => (summary.hidden = true));
