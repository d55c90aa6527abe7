// The controls of the draft's form, by the keys that the server uses: see builder/gpts/draft_form.py.
import { element } from "./site.js";

export const form = document.getElementById("draft");
export const keys = Object.keys(JSON.parse(form.elements.base.value));

// For a group of radio buttons, the chosen one.
export function control(key) {
  const [name, value] = key.split(".");
  const named = [...form.elements].filter((field) => field.name === name);
  return named.find((field) => (value ? field.value === value : field.checked)) ?? named[0];
}

export function read(key) {
  const field = control(key);
  if (field.type === "checkbox") return field.checked ? "on" : "";
  return field.value;
}

export const readAll = () => Object.fromEntries(keys.map((key) => [key, read(key)]));

// Changes the control in place, so that its focus, caret and scrolling stay.
export function write(key, { text, wording }) {
  const field = control(key);
  if (field.type === "checkbox") {
    field.checked = Boolean(text);
  } else if (field.type === "radio") {
    form.elements[key].value = text;
  } else if (field.matches("select")) {
    const isListed = [...field.options].some((option) => option.value === text);
    if (!isListed) field.add(new Option(wording, text));
    field.value = text;
  } else {
    const { selectionStart, selectionEnd, scrollTop } = field;
    field.value = text;
    if (selectionStart !== null && field === document.activeElement) {
      field.setSelectionRange(selectionStart, selectionEnd);
    }
    field.scrollTop = scrollTop;
  }
}

// Says under a control why its value was refused, or with no reason takes that away.
export function setError(key, reason) {
  const field = control(key);
  const id = `${field.id}_error`;
  if ((document.getElementById(id)?.textContent ?? "") === (reason ?? "")) return;
  document.getElementById(id)?.remove();
  const described = [reason && id, document.getElementById(`${field.id}_helptext`)?.id];
  field.setAttribute("aria-describedby", described.filter(Boolean).join(" "));
  field.ariaInvalid = reason ? "true" : null;
  if (reason) field.after(element("p", { id, className: "problem", textContent: reason }));
}
