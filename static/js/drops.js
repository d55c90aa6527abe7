// The ways in which files reach the editor. All but those for the Preview chat become knowledge.
import { pastedFiles } from "./attach.js";
import { on } from "./site.js";
import { upload } from "./uploads.js";

const drop = document.getElementById("drop");

on("change", "#drop input, #learn", (input) => {
  upload([...input.files]);
  input.value = "";
});

on("paste", ".creating textarea", (_field, event) => {
  const files = pastedFiles(event);
  if (!files.length) return;
  event.preventDefault();
  upload(files);
});

function setPicture(files) {
  const input = document.querySelector("#picture input");
  input.files = files;
  htmx.trigger(input, "change");
}

// Whether a file field, the Preview chat or another part of the page takes what is dropped here.
function isTaken({ target, defaultPrevented }) {
  const chat = target.closest?.("#chat");
  if (chat) return Boolean(chat.querySelector("#attach"));
  return defaultPrevented || Boolean(target.matches?.("input[type=file]:not(.visually-hidden)"));
}

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    const { dataTransfer, target } = event;
    if (!dataTransfer.types.includes("Files")) return;
    const isOurs = !isTaken(event);
    const isInCreate = Boolean(target.closest?.(".creating"));
    drop.classList.toggle("dragover", isOurs && type === "dragover");
    document.querySelector(".creating")?.classList.toggle(
      "dragover",
      isInCreate && type === "dragover",
    );
    if (!isOurs) return;
    // Otherwise the browser would leave the page for the file.
    event.preventDefault();
    if (type !== "drop") return;
    const { files } = dataTransfer;
    const isPicture = files.length === 1 && files[0].type.startsWith("image/");
    if (isPicture && target.closest?.("#picture")) return setPicture(files);
    upload([...files]);
    if (!isInCreate) document.getElementById("uploads").scrollIntoView({ block: "nearest" });
  });
}
