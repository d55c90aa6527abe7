// The home page's box: the sentence, and the files that are chosen or dropped to go with it.
import { element, isSendKey } from "./site.js";

const form = document.querySelector(".describe");
const { text: box, files: picker, build } = form.elements;
const list = document.getElementById("chosen");
const buildLabel = build.querySelector("span");
const idleLabel = buildLabel.textContent;
const language = document.documentElement.lang;
const STORAGE_KEY = "unsent describe";
const MAX_NAMES = 5;

// A file input forgets its files at each new choice, so they are kept here and given back to it.
let chosen = [];

// Puts a value in the place of a translation's {placeholder}.
const fill = (sentence, value) => sentence.replace(/\{\w+\}/, () => value);

function sizeInWords(bytes) {
  if (bytes < 1000 * 1024) return `${Math.ceil(bytes / 1024)} KB`;
  return `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

function chipFor(file) {
  const chip = document.getElementById("chip").content.firstElementChild.cloneNode(true);
  Object.assign(chip.querySelector(".clip"), { textContent: file.name, title: file.name });
  chip.querySelector(".muted").textContent = sizeInWords(file.size);
  const button = chip.querySelector("button");
  button.setAttribute("aria-label", fill(form.dataset.remove, file.name));
  button.onclick = (event) => {
    // The second click of a double click lands on the chip that has moved into this one's place.
    if (event.detail > 1) return;
    const neighbour = chip.nextElementSibling ?? chip.previousElementSibling;
    (neighbour?.querySelector("button") ?? picker).focus();
    chip.remove();
    chosen = chosen.filter((other) => other !== file);
    showRefusals([]);
    fillPicker();
  };
  return chip;
}

function fillPicker() {
  const transfer = new DataTransfer();
  for (const file of chosen) transfer.items.add(file);
  picker.files = transfer.files;
}

function isChosen({ name, size, lastModified }) {
  return chosen.some((it) =>
    it.name === name && it.size === size && it.lastModified === lastModified
  );
}

// Why the server would not take this file beside those that are chosen, if it would not.
function refusalOf(file) {
  const { maxBytes, maxFiles, empty, tooLarge, tooMany, tooMuch } = form.dataset;
  if (!file.size) return empty;
  if (file.size > Number(maxBytes)) return tooLarge;
  if (chosen.length >= Number(maxFiles)) return tooMany;
  if (chosen.reduce((sum, it) => sum + it.size, file.size) > Number(maxBytes)) return tooMuch;
}

// One paragraph for each reason, with the names of the files that it keeps out.
function showRefusals(refusals) {
  const paragraphs = [...new Set(refusals.map(({ reason }) => reason))].map((reason) => {
    const names = refusals.filter((it) => it.reason === reason).map(({ name }) => name);
    const shown = new Intl.ListFormat(language, { style: "narrow" }).format(
      names.slice(0, MAX_NAMES),
    );
    const rest = names.length > MAX_NAMES ? ` … (+${names.length - MAX_NAMES})` : "";
    const heading = element("strong", { textContent: fill(form.dataset.notAdded, shown + rest) });
    const paragraph = element("p");
    paragraph.append(heading, element("br"), reason);
    return paragraph;
  });
  document.getElementById("refused").replaceChildren(...paragraphs);
}

function add(files, folders = []) {
  const refusals = folders.map(({ name }) => ({ name, reason: form.dataset.folder }));
  for (const file of files) {
    if (isChosen(file)) continue;
    const reason = refusalOf(file);
    if (reason) {
      refusals.push({ name: file.name, reason });
    } else {
      chosen.push(file);
      list.append(chipFor(file));
    }
  }
  showRefusals(refusals);
  fillPicker();
}

// The button stays enabled: the person may stop the upload, and sending twice builds only once.
function showSending(sending) {
  build.classList.toggle("busy", sending);
  buildLabel.textContent = sending && chosen.length ? form.dataset.uploading : idleLabel;
}

function saveUnsent(text) {
  try {
    sessionStorage.setItem(STORAGE_KEY, text);
  } catch {
    // Storage may be full, or switched off.
  }
}

function restoreUnsent() {
  try {
    box.value ||= sessionStorage.getItem(STORAGE_KEY) || history.state?.sentence || "";
  } catch {
    // Storage may be switched off.
  }
}

picker.addEventListener("change", () => add([...picker.files]));
box.addEventListener("input", () => saveUnsent(box.value));
box.addEventListener("keydown", (event) => {
  // A phone's keyboard has no Shift+Enter, so there Enter begins a new line.
  if (!isSendKey(event) || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  form.requestSubmit();
});

form.addEventListener("submit", (event) => {
  if (!box.value.trim()) {
    event.preventDefault();
    box.value = "";
    return form.reportValidity();
  }
  // If the sending fails, Back finds the sentence. A new visit to the page starts without it.
  history.replaceState({ sentence: box.value }, "");
  saveUnsent("");
  showSending(true);
});
globalThis.navigation?.addEventListener("navigateerror", () => showSending(false));

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const isOverPage = type === "dragover" || (type === "dragleave" && event.relatedTarget);
    form.classList.toggle("dragover", Boolean(isOverPage));
    if (type !== "drop") return;
    const [files, folders] = [[], []];
    for (const item of event.dataTransfer.items) {
      const entry = item.webkitGetAsEntry();
      if (entry?.isDirectory) folders.push(entry);
      else if (item.kind === "file") files.push(item.getAsFile());
    }
    add(files, folders);
    box.focus();
  });
}

// After Back, the browser may have put the sentence and the files back itself.
addEventListener("pageshow", () => {
  showSending(false);
  restoreUnsent();
  if (picker.files.length) add([...picker.files]);
});
