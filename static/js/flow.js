// The dialog for a flow's steps. The server draws it again whenever its shape changes.
import { on } from "./site.js";

// As in builder/flows/rules.py and nodes.py.
const NAME = /^[\p{L}\p{N}_-]{1,64}$/u;
const REFERENCE = /(\{\{\s*)([\p{L}\p{N}_-]+)((?:\.[\p{L}\p{N}_-]+)*\s*\}\})/gu;
const QUESTION = "question";

let lastTemplateField;
let stale = false;
let pressing = false;
let editedSinceSent = false;

const form = () => document.getElementById("flow-form");
const all = (selector) => [...form().querySelectorAll(selector)];

// The notice of what is unused presses the editor's own choice, which the editor then saves.
on("click", "[data-switch-architecture]", (button) => {
  document.querySelector(`input[type=radio][value=${button.value}]`).click();
});

on("focusin", "[data-template]", (field) => (lastTemplateField = field));

on("click", "[data-insert]", (button) => {
  const step = button.closest(".flow-step");
  const field = step.contains(lastTemplateField)
    ? lastTemplateField
    : step.querySelector("[data-template]");
  field?.setRangeText(button.value, field.selectionStart, field.selectionEnd, "end");
  field?.focus();
  editedSinceSent = true;
});

// A redraw waits until the person is neither typing nor clicking, as it would lose either.
on("change", "[data-redraw]", (field) => {
  stale = true;
  if (field.matches("select")) redraw();
});
on("pointerdown", "#flow-form", () => (pressing = true));
on("click", "#flow-form", () => (pressing = false));
on("focusout", "#flow-form", (_element, { relatedTarget }) => {
  if (!pressing && !relatedTarget?.matches("input, textarea, select, button")) redraw();
});
on("input", "#flow-form", () => (editedSinceSent = true));
on("htmx:beforeSend", "#flow-form", () => (stale = editedSinceSent = false));
on("htmx:beforeSwap", "#dialog:has(#flow-form)", (_dialog, { detail }) => {
  if (editedSinceSent && detail.requestConfig.triggeringEvent?.type === "redraw") {
    detail.shouldSwap = false;
    stale = true;
  }
});
on("htmx:afterSwap", "#dialog:has(#flow-form)", (_dialog, { detail }) => {
  fillMenus();
  // The step that was open before has folded, which moves those below it.
  if (detail.requestConfig.formData.get("button")?.startsWith("open")) {
    document.activeElement.scrollIntoView({ block: "center" });
  }
});

function redraw() {
  if (stale && form()) htmx.trigger(form(), "redraw");
}

// Each step's field with the name that arrows and references know it by, and its name as typed.
function steps() {
  return all(".flow-step").map((step) => ({
    was: step.querySelector("[name=was]"),
    typed: step.querySelector("[data-step-name]").value.trim(),
  }));
}

// A menu arrives with its chosen entry alone. It keeps that one, even if it no longer exists.
function fillMenus(newName = (name) => name) {
  const menus = {
    steps: new Map(steps().map(({ was, typed }) => [was.value, typed || was.value])),
    tools: new Map(all("#flow-tools option").map(({ value }) => [value, value])),
  };
  for (const select of all("[data-menu]")) {
    const entries = new Map(menus[select.dataset.menu]);
    const chosen = select.dataset.menu === "steps" ? newName(select.value) : select.value;
    if (chosen && !entries.has(chosen)) entries.set(chosen, chosen);
    const options = [...entries].map(([value, label]) => new Option(label, value));
    select.replaceChildren(select.options[0], ...options);
    select.value = chosen;
  }
}

on("input", "#flow-form [data-step-name]", () => fillMenus());
on("change", "#flow-form [data-step-name]", followNames);

// Renames at once what the server would rename at the next redraw, so that what the person types
// before then can use the new names. Nothing follows while a name is empty or taken.
function followNames() {
  const current = steps();
  const names = current.map(({ typed }) => typed);
  const areDistinct = new Set([QUESTION, ...names]).size > names.length;
  if (!areDistinct || !names.every((name) => NAME.test(name))) return;

  const newNames = new Map(current.map(({ was, typed }) => [was.value, typed]));
  newNames.delete(QUESTION);
  newNames.delete("");
  const newName = (name) => newNames.get(name) ?? name;
  for (const field of all("[data-template], [data-insert]")) {
    const text = field.value.replace(REFERENCE, (_, open, name, end) => open + newName(name) + end);
    if (text !== field.value) field.value = text;
  }
  for (const button of all("[data-insert]")) {
    // A button whose text is replaced under the pointer would miss the click that began on it.
    button.firstChild.data = button.value.slice(2, -2);
  }
  for (const field of all("[data-arrow]")) field.value = newName(field.value);
  for (const { was, typed } of current) was.value = typed;
  fillMenus(newName);
}

// Until the form is drawn again, the menu of defaults follows an option's name as it is typed.
on("input", "#flow-form [name$=-option-name]", (input) => {
  const step = input.closest(".flow-step");
  const index = [...step.querySelectorAll("[name$=-option-name]")].indexOf(input);
  const entry = step.querySelector("select[name$=-default]").options[index];
  entry.text = entry.value = input.value.trim();
});
