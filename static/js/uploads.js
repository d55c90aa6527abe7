// Sends knowledge files one at a time, each with its own progress and its own error.
import { csrfToken, element, reason } from "./site.js";

const drop = document.getElementById("drop");
const list = document.getElementById("uploads");
let queue = Promise.resolve();
// The id of a file that has replaced another, until its row has been shown.
let newEdition = null;

function send(file, progress, beside) {
  return new Promise((resolve) => {
    if (file.size > Number(drop.dataset.limit)) return resolve(drop.dataset.tooLarge);
    const [xhr, body] = [new XMLHttpRequest(), new FormData()];
    body.append("file", file);
    if (beside) body.append("beside", "on");
    xhr.onload = () => noteEdition(xhr);
    xhr.upload.onprogress = (event) => (progress.value = event.loaded / event.total);
    xhr.onloadend = () => resolve(xhr.status === 204 ? "" : reason(xhr));
    xhr.open("POST", drop.dataset.upload);
    xhr.setRequestHeader("X-CSRFToken", csrfToken());
    xhr.setRequestHeader("HX-Request", "true");
    xhr.send(body);
  });
}

function noteEdition(xhr) {
  newEdition = xhr.getResponseHeader("X-New-Edition") ?? newEdition;
}

function add(files) {
  // Files of one name that are chosen together are not editions of each other.
  const names = new Set();
  for (const problem of list.querySelectorAll(".problem")) problem.parentElement.remove();
  for (const file of files) {
    const [row, progress] = [element("li"), element("progress", { value: 0 })];
    row.append(element("span", { className: "clip grow", textContent: file.name }), progress);
    const name = file.name.normalize("NFKC").toUpperCase().toLowerCase();
    list.append(row);
    queue = queue.then(async () => {
      const problem = await send(file, progress, names.has(name));
      if (!problem) names.add(name);
      if (problem) {
        progress.replaceWith(
          element("p", { className: "problem full-width", textContent: problem }),
        );
      } else row.remove();
      htmx.trigger(document.body, "indexing");
    });
  }
}

drop.addEventListener("change", ({ target }) => {
  add([...target.files]);
  target.value = "";
});

// A file dropped anywhere but on the chat is uploaded. Otherwise the browser would navigate to it.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const ours = !event.target.closest("#chat");
    drop.classList.toggle("dragover", ours && type === "dragover");
    if (!ours || type !== "drop") return;
    add([...event.dataTransfer.files]);
    list.scrollIntoView({ block: "nearest" });
  });
}

addEventListener("beforeunload", (event) => {
  if (list.querySelector("progress")) event.preventDefault();
});

// The list is drawn again while files are read, and must stay where it was scrolled to.
const files = document.getElementById("files");
let scrolled = 0;
files.addEventListener(
  "htmx:beforeSwap",
  () => (scrolled = files.querySelector("ul")?.scrollTop ?? 0),
);
files.addEventListener("htmx:afterSwap", () => {
  files.querySelector("ul")?.scrollTo(0, scrolled);
  const row = newEdition && document.getElementById(`open-${newEdition}`)?.closest("li");
  if (!row) return;
  row.scrollIntoView({ block: "nearest" });
  newEdition = null;
});
document.addEventListener("htmx:beforeOnLoad", ({ detail }) => noteEdition(detail.xhr));
