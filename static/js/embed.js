// The embed script, which runs on another site: a bubble that opens a link's chat in a frame.
(() => {
  // The page may not say what language it is in, and the chat itself follows the browser.
  const chinese = /^zh\b/i.test(document.documentElement.lang || navigator.language);
  const { link, label = chinese ? "对话" : "Chat" } = document.currentScript.dataset;
  const { origin, pathname } = new URL(link);
  const token = pathname.split("/").pop();

  function visitorId() {
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    const fresh = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    try {
      return (localStorage[`gptsmith-${token}`] ??= fresh);
    } catch {
      return fresh;
    }
  }

  const button = Object.assign(document.createElement("button"), {
    textContent: label,
    ariaExpanded: "false",
  });
  const frame = Object.assign(document.createElement("iframe"), {
    title: label,
    allow: "clipboard-write",
  });
  const floating =
    "position: fixed; right: 16px; z-index: 2147483000; border: 0; box-shadow: 0 8px 32px #0004;";
  button.style.cssText = `
    ${floating}
    bottom: 16px;
    min-height: 48px;
    padding: 0 22px;
    border-radius: 24px;
    background: #0f766e;
    color: #fff;
    font: 500 15px system-ui;
    cursor: pointer;
  `;
  frame.style.cssText = `
    ${floating}
    bottom: 76px;
    display: none;
    width: min(400px, 100vw - 32px);
    height: min(640px, 100dvh - 92px);
    border-radius: 16px;
  `;
  // The chat puts the cursor in its message box, unless the person has gone on to something else.
  function sayOpened() {
    const movedOn = ![button, frame, document.body].includes(document.activeElement);
    if (button.ariaExpanded === "false" || movedOn) return;
    // Any origin: the word is no secret, and the frame may still be blank.
    frame.contentWindow.postMessage("opened", "*");
  }
  button.onclick = () => {
    const opening = button.ariaExpanded === "false";
    button.ariaExpanded = String(opening);
    frame.style.display = opening ? "block" : "none";
    if (frame.src) return sayOpened();
    frame.onload = sayOpened;
    frame.src = `${origin}/e/${token}/${visitorId()}${pathname}`;
  };
  const show = () => document.body.append(button, frame);
  if (document.body) show();
  else addEventListener("DOMContentLoaded", show);
})();
