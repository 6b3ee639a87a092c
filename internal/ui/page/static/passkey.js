// Asks for a passkey, and sends its answer with a form. The server decides what needs one.
"use strict";

for (const part of document.querySelectorAll("[data-origin]")) {
  const here = part.dataset.origin === location.origin;
  part.querySelectorAll("[data-elsewhere]").forEach(note => (note.hidden = here));
  part.querySelectorAll("[data-ask], [data-here]").forEach(control => (control.hidden = !here));
}

for (const form of document.querySelectorAll("form[data-passkey]")) {
  const button = form.querySelector("[data-ask]"), fault = form.querySelector("[data-fault]");
  const reasons = {
    NotAllowedError: "No passkey was used. Try again when you are ready.",
    InvalidStateError: "This device holds one of your passkeys already. Use another device or security key.",
  };
  const ask = async () => {
    button.disabled = true;
    try {
      // A sign-in page may stand open for long, so it fetches its challenge.
      const options = form.dataset.options ? JSON.parse(form.dataset.options) : await (await fetch(form.dataset.optionsAt)).json();
      const answer = await (form.dataset.passkey === "create"
        ? navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options) })
        : navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(options) }));
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "_touch", value: JSON.stringify(answer) }));
      form.requestSubmit();
    } catch (error) {
      fault.textContent = reasons[error.name] ?? `This browser could not use a passkey: ${error.message}`;
      [fault.hidden, button.disabled] = [false, false];
    }
  };
  button.addEventListener("click", ask);
  // After Back or a reload, the form may have been sent already.
  const isNew = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  if ("atOnce" in form.dataset && isNew && !button.hidden) ask();
}
