// Edits a list's cells in place. Each edit posts the record's form with that one field, and the server's
// answer is the list, from which the row is taken anew.
"use strict";
for (const table of document.querySelectorAll("table[data-zone]")) {
  const rows = () => [...table.querySelectorAll("tr[data-id]")];
  const cellsOf = row => [...row.querySelectorAll("td:not(.tick, .actions)")];
  const patternOf = cell => table.tHead.rows[0].cells[cell.cellIndex].querySelector("template");
  const isEditable = cell => "was" in cell.dataset;
  const notices = document.querySelector(".cell-notices");
  // unsaved holds, by cell, what was entered and is on its way or was refused.
  const unsaved = new Map();
  let current, editor, saving = Promise.resolve();

  const select = cell => {
    current?.removeAttribute("tabindex");
    (current = cell).tabIndex = 0;
  };
  const move = (down, right) => {
    const all = rows(), row = all[all.indexOf(current.parentElement) + down] ?? current.parentElement, next = row.cells[current.cellIndex + right];
    select(cellsOf(row).includes(next) ? next : row.cells[current.cellIndex]);
    current.focus();
  };
  select(cellsOf(rows()[0])[0]);

  // post sends a cell's form, and returns the page that follows.
  const post = async (cell, values) => {
    const { field } = patternOf(cell).dataset, row = cell.parentElement, back = new URL(location);
    back.searchParams.set("edited", row.dataset.id);
    const body = new URLSearchParams({ zone: table.dataset.zone, [`was.${field}`]: cell.dataset.was, ...values });
    const response = await fetch(`${row.dataset.url}/edit?${new URLSearchParams({ cell: field, back: back.pathname + back.search })}`, { method: "POST", body });
    return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
  };

  // A notice about a cell stays until that cell is saved or given up.
  const noticeOf = new Map();
  const tell = (cell, tone, text) => {
    noticeOf.get(cell)?.remove();
    if (!text) return;
    const row = cell.parentElement, notice = Object.assign(document.createElement("p"), { className: `notice ${tone}` });
    const link = Object.assign(document.createElement("a"), { href: `${row.dataset.url}/edit`, textContent: "Open its form" });
    const words = document.createElement("span");
    words.append(`${cellsOf(row)[0].textContent.trim()}, ${patternOf(cell).dataset.label}: ${text.replace(/\.?$/, ".")} `, link);
    notice.append(words);
    notices.append(notice);
    noticeOf.set(cell, notice);
  };

  // renew takes a saved cell's row, and the totals, from a newer page. Another cell that is being edited keeps the version that was seen.
  const renew = (saved, page) => {
    const row = saved.parentElement, twin = page.querySelector(`tr[data-id="${CSS.escape(row.dataset.id)}"]`);
    const twins = twin && cellsOf(twin).length === cellsOf(row).length ? cellsOf(twin) : [];
    cellsOf(row).forEach((cell, i) => {
      if (cell !== saved && (unsaved.has(cell) || editor?.cell === cell)) return;
      const next = twins[i] ?? { dataset: {}, innerHTML: cell.innerHTML }; // the record is out of reach now
      if (unsaved.has(cell)) unsaved.get(cell).seen = { shown: next.innerHTML, was: next.dataset.was };
      else cell.innerHTML = next.innerHTML;
      for (const name of ["text", "was"]) {
        if (name in next.dataset) cell.dataset[name] = next.dataset[name];
        else delete cell.dataset[name];
      }
    });
    const buttons = row.querySelector(".actions"), totals = page.querySelector(".records tfoot");
    if (buttons) buttons.innerHTML = twin?.querySelector(".actions")?.innerHTML ?? "";
    if (totals && table.tFoot) table.tFoot.innerHTML = totals.innerHTML;
    showLocalTimes(row);
  };

  // Edits are sent one after the other, while the person goes on.
  const save = (cell, text, label, search) => {
    const { field } = patternOf(cell).dataset, entry = { text, seen: unsaved.get(cell)?.seen ?? { shown: cell.innerHTML, was: cell.dataset.was } };
    unsaved.set(cell, entry);
    (cell.querySelector("a.open") ?? cell).textContent = label;
    cell.dataset.state = "saving";
    saving = saving.then(async () => {
      const values = { _form: crypto.getRandomValues(new Uint32Array(4)).join("-"), [`f.${field}`]: text, [`find.${field}`]: search ?? "" };
      const { response, page } = await post(cell, values).catch(() => ({}));
      const isSaved = response?.ok && new URL(response.url).searchParams.has("edited"), isLatest = unsaved.get(cell) === entry;
      if (isSaved) {
        if (isLatest) {
          unsaved.delete(cell);
          delete cell.dataset.state;
        }
        renew(cell, page);
        return tell(cell, "warn", page.querySelector(".notice.warn[role=status]")?.textContent);
      }
      // After a clash the form holds the newer version, so that saving again replaces it.
      cell.dataset.was = page?.querySelector(`[name="was.${field}"]`)?.value ?? cell.dataset.was;
      if (isLatest) cell.dataset.state = "refused";
      const reasons = page && [".field-error", "[role=alert] p"].map(at => [...page.querySelectorAll(at)]).find(found => found.length);
      const isSignedOut = response?.status === 401 || response?.ok;
      tell(cell, "bad", isSignedOut ? "Not saved, because your session has ended. Sign in again in another tab, then save again"
        : reasons?.map(reason => reason.textContent).join(". ") ?? "The server did not answer. Save again");
    });
  };

  const giveUp = cell => {
    if (cell.dataset.state !== "refused") return;
    ({ shown: cell.innerHTML, was: cell.dataset.was } = unsaved.get(cell).seen);
    unsaved.delete(cell);
    delete cell.dataset.state;
    tell(cell);
  };

  const textOf = cell => unsaved.get(cell)?.text ?? cell.dataset.text;

  // close ends an edit, and reports whether it could. It saves unless told to drop what was entered.
  const close = drop => {
    const { cell, box, control, finder } = editor;
    if (!drop && control.validity.badInput) return control.reportValidity(); // a half-typed date would clear the field
    const hadFocus = box.contains(document.activeElement);
    editor = null;
    if (hadFocus) cell.focus();
    box.remove();
    // If the matches have not arrived, the server chooses the record that the search names.
    const search = finder?.value.trim() && (finder.value !== finder.dataset.answered || !control.value) ? finder.value : "";
    if (drop) giveUp(cell);
    else if (search) save(cell, textOf(cell), search, search);
    else if (control.dataset.atFirst !== control.value || cell.dataset.state === "refused") save(cell, control.value, control.selectedOptions?.[0]?.text ?? control.value);
    return true;
  };

  const fitList = list => (list.size = Math.max(2, Math.min(list.length, 8)));

  const find = async () => {
    const { cell, box, control, finder } = editor, { field } = patternOf(cell).dataset, search = finder.value;
    const { page } = await post(cell, { refresh: "1", [`f.${field}`]: textOf(cell), [`find.${field}`]: search }).catch(() => ({}));
    const list = page?.querySelector(`select[name="f.${field}"]`);
    if (!list || finder.value !== search) return;
    control.innerHTML = list.innerHTML;
    // Enter takes the first match, unless the search names one.
    const first = [...control.options].find(option => option.value && option.value !== textOf(cell));
    if (search.trim() && page.querySelector(`[name="find.${field}"]`).value) control.value = first?.value ?? "none";
    finder.dataset.answered = search;
    box.querySelector("[data-found]").textContent = page.querySelector("[data-found]").textContent;
    fitList(control);
  };

  // place lays the editor over its cell, within the width of the page.
  const place = () => {
    if (!editor) return;
    const { cell, box } = editor, at = cell.getBoundingClientRect();
    Object.assign(box.style, { minWidth: `${at.width}px`, top: `${at.top + scrollY}px`, left: "0" });
    box.style.left = `clamp(0px, ${at.left + scrollX}px, 100% - ${box.offsetWidth + 1}px)`;
  };
  addEventListener("resize", place);
  table.parentElement.addEventListener("scroll", place);

  // open starts an edit. If it is to replace the value, the key that was pressed lands in the input.
  const open = (cell, replace) => {
    const pattern = patternOf(cell);
    if (pattern.content.querySelector("[type=checkbox]")) {
      const ticked = cell.dataset.state === "refused" ? textOf(cell) === "true" : textOf(cell) !== "true";
      return save(cell, String(ticked), ticked ? "Yes" : "No");
    }
    const box = Object.assign(document.createElement("div"), { className: "cell-editor field" });
    box.append(pattern.content.cloneNode(true));
    const control = box.querySelector("[name^='f.']"), finder = box.querySelector("[name^='find.']"), first = finder ?? control;
    editor = { cell, box, control, finder };
    if (control.options) {
      if (![...control.options].some(option => option.value === textOf(cell))) control.add(new Option(cell.textContent, textOf(cell)));
      fitList(control);
      control.addEventListener("click", () => editor && close());
    }
    control.value = textOf(cell);
    control.dataset.atFirst = control.value;

    document.querySelector("main").append(box);
    place();
    first.focus();
    if (replace) first.select?.();
    else if (first.selectionStart != null) first.selectionStart = first.value.length;

    let timer;
    if (finder) find();
    finder?.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(() => editor?.box === box && find(), 120);
    });
    // Leaving the window does not end the edit.
    box.addEventListener("focusout", event => editor?.box === box && document.activeElement !== event.target && !box.contains(event.relatedTarget) && close(control.validity.badInput));
    box.addEventListener("keydown", event => {
      const step = event.shiftKey ? -1 : 1;
      if (event.isComposing || event.key === "Enter" && event.shiftKey && control.matches("textarea")) return;
      if (event.key === "Escape") close(true);
      else if (event.key === "Enter") close() && move(step, 0);
      else if (event.key === "Tab") close() && move(0, step);
      else if (event.target === finder && event.key === "ArrowDown") control.selectedIndex = Math.min(control.selectedIndex + 1, control.length - 1);
      else if (event.target === finder && event.key === "ArrowUp") control.selectedIndex = Math.max(control.selectedIndex - 1, 0);
      else return;
      event.preventDefault();
    });
  };

  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  table.addEventListener("keydown", event => {
    const { key, target: cell } = event;
    if (cell !== current || event.metaKey || (event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph")) return;
    const isTick = isEditable(cell) && patternOf(cell).content.querySelector("[type=checkbox]");
    if (key in steps) move(...steps[key]);
    else if (key === "Escape") giveUp(cell);
    else if (!isEditable(cell) && key === "Enter") cell.parentElement.querySelector("a.open").click();
    else if (!isEditable(cell)) return;
    else if (key === "Enter" || key === "F2" || key === " ") open(cell);
    else if (key === "Delete" || key === "Backspace") save(cell, "", "");
    else return void (key.length === 1 && !isTick && open(cell, true));
    event.preventDefault();
  });

  // The first click chooses a cell, and the second edits it.
  let wasChosen;
  table.addEventListener("mousedown", ({ target }) => {
    const cell = target.closest("td[data-was]");
    wasChosen = cell === document.activeElement;
    if (cell) select(cell);
  });
  table.addEventListener("click", ({ target }) => {
    const cell = target.closest("td[data-was]");
    if (cell && !target.closest("a")) wasChosen ? open(cell) : cell.focus();
  });

  addEventListener("beforeunload", event => (unsaved.size > 0 || editor && editor.control.value !== editor.control.dataset.atFirst) && event.preventDefault());
}
