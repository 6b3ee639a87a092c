// Keeps what is typed into a form through Back and reload, until the server has taken it.
// Each value keeps the version that it edits, so the server notices another person's change.
"use strict";
{
  const read = name => JSON.parse(sessionStorage.getItem(name));
  const write = (name, value) => {
    try {
      sessionStorage.setItem(name, JSON.stringify(value));
    } catch {
      Object.keys(sessionStorage).filter(old => old.startsWith("typed ")).forEach(old => sessionStorage.removeItem(old)); // it is full
    }
  };

  // A page that follows a redirect is the answer to the forms that were sent.
  if (performance.getEntriesByType("navigation")[0]?.redirectCount > 0 && !history.state?.visit) {
    const sent = read("sent") ?? [], refused = "refused" in document.body.dataset;
    for (const name of sent) {
      if (!refused) sessionStorage.removeItem(name);
      else if (read(name)) write(name, { ...read(name), _form: undefined }); // sending it again is a new try
    }
    if (!refused) sessionStorage.removeItem("sent");
  }
  if (!history.state?.visit) history.replaceState({ ...history.state, visit: crypto.getRandomValues(new Uint32Array(2)).join("-") }, "");

  let wasSent = false, outdated = false;
  const isTick = control => control.type === "checkbox" || control.type === "radio";
  const valueOf = control => (isTick(control) ? control.checked : control.value);

  // A record's input is named f.amount, and the version that it edits was.amount.
  const versionName = control => `was.${control.name.replace(/^f\./, "")}`;

  for (const form of document.querySelectorAll("form[method=post]")) {
    form.setAttribute("autocomplete", "off"); // the browser would also restore what has been sent
    // A form's own properties are hidden by inputs of the same name.
    const name = `typed ${history.state.visit} ${form.getAttribute("id")} ${form.getAttribute("action")}`;
    // Ticks are told apart by their values, and the parts of one field by their order.
    const keyed = () => {
      const controls = new Map();
      for (const control of form.querySelectorAll("input[name]:not([type=password], [type=file]), textarea[name], select[name]")) {
        let key = isTick(control) ? `${control.name}=${control.value}` : control.name;
        while (controls.has(key)) key += "+";
        controls.set(key, control);
      }
      return controls;
    };

    // Choices may be replaced as the person types, so their markup does not tell what was there at first.
    const atFirst = new Map([...keyed()].map(([key, control]) => [key, valueOf(control)]));
    const isEdited = ([key, control]) => control.type !== "hidden" && valueOf(control) !== (atFirst.get(key) ?? false);

    const restored = read(name) ?? {}, changed = [];
    for (const [key, control] of keyed()) {
      if (!(key in restored)) continue;
      const held = restored[key];
      if (control.options && ![...control.options].some(option => option.value === held.value)) control.add(new Option(held.label, held.value));
      control[isTick(control) ? "checked" : "value"] = held.value;
      if (control.type !== "hidden") changed.push(control);
    }

    const keep = () => {
      const controls = keyed(), edited = [...controls].filter(isEdited).map(([, control]) => control);
      if (edited.length === 0) return sessionStorage.removeItem(name);
      // All the inputs that share a version are kept together, with it.
      const versions = new Set(edited.map(versionName).filter(version => controls.has(version))), whole = form.querySelector("[data-version]");
      const kept = [...controls].filter(([, control]) => control.type === "hidden"
        ? control.name === "_form" || versions.has(control.name) || whole && ("version" in control.dataset || control.name.startsWith("was."))
        : whole || edited.includes(control) || versions.has(versionName(control)));
      write(name, Object.fromEntries(kept.map(([key, control]) =>
        [key, { value: valueOf(control), label: control.selectedOptions?.[0]?.text }])));
    };
    addEventListener("pagehide", () => outdated || keep());
    form.addEventListener("submit", () => write("sent", [...(read("sent") ?? []), name]));
    addEventListener("load", () => changed.forEach(control => ["input", "change"].forEach(type => control.dispatchEvent(new Event(type, { bubbles: true })))));
  }

  // A file that is too large is refused before it is sent. A new file takes the place of an only one.
  addEventListener("change", ({ target: input }) => {
    if (input.type !== "file") return;
    const large = [...input.files].find(file => file.size > input.dataset.maxSize);
    input.setCustomValidity(large ? `${large.name} is larger than the limit of ${input.dataset.limit}. Choose a smaller file.` : "");
    if (input.reportValidity() && !input.multiple) for (const kept of input.parentElement.querySelectorAll("[type=checkbox]")) kept.checked = !input.files.length;
  });

  // The server acts once on a repeat, but it may lead on to another program that would not.
  addEventListener("click", event => event.detail > 1 && event.target.closest("button")?.type === "submit" && event.preventDefault());

  // The browser may bring a page back as it was left. If its form was sent, that is out of date.
  addEventListener("submit", event => (wasSent ||= event.target.getAttribute("method") === "post"));
  addEventListener("pageshow", event => (outdated = event.persisted && wasSent) && location.reload());
}
