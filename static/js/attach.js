// The files of the message that is being written: chosen, dropped or pasted.
import { element, notify, on } from "./site.js";

let chosen = [];
const picker = () => document.getElementById("attach");

export const hasFiles = () => chosen.length > 0;

export function clearFiles() {
  chosen = [];
  draw();
}

function draw() {
  if (!picker()) return;
  const chips = chosen.map((file) => {
    const chip = element("button", {
      type: "button",
      className: "small",
      title: picker().dataset.remove,
    });
    chip.append(element("span", { className: "clip", textContent: file.name }), "×");
    chip.onclick = () => {
      chosen = chosen.filter((other) => other !== file);
      draw();
    };
    return chip;
  });
  document.getElementById("attached").replaceChildren(...chips);
}

function add(files) {
  if (!picker()) return;
  const all = [...chosen, ...files];
  const size = all.reduce((sum, file) => sum + file.size, 0);
  if (size > Number(picker().dataset.limit)) return notify(picker().dataset.tooLarge);
  chosen = all;
  draw();
  document.querySelector("#composer textarea").focus();
}

on("change", "#attach", (input) => {
  add(input.files);
  input.value = "";
});

export function pastedFiles({ clipboardData: { files, types } }) {
  // Cells copied from a spreadsheet come as a picture too, and the text is what is meant.
  const isRichText = types.includes("text/html") && types.includes("text/plain");
  return isRichText ? [] : [...files];
}

on("paste", "#composer textarea", (_field, event) => {
  const files = pastedFiles(event);
  if (!files.length || !picker()) return;
  event.preventDefault();
  add(files);
});

for (const type of ["dragover", "dragleave", "drop"]) {
  on(type, "#chat", (chat, event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (!picker()) return;
    chat.classList.toggle("dragover", type === "dragover");
    if (type === "drop") add(event.dataTransfer.files);
  });
}

on("htmx:configRequest", "#composer", (_form, { detail }) => {
  for (const file of chosen) detail.formData.append("files", file);
});

on("htmx:xhr:progress", "#composer", (form, { detail }) => {
  form.querySelector("progress").value = detail.loaded / (detail.total || 1);
});

on("htmx:load", "#chat", (chat, { target }) => target === chat && clearFiles());
