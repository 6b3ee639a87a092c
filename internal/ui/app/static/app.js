// Conveniences for the app's pages, which all work without this script.
"use strict";
{
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];

  for (const menu of all(".menu[data-app]:not([data-app=''])")) {
    document.cookie = `draftgate_app${document.documentElement.dataset.cookieSuffix}=${menu.dataset.app}; path=/console; max-age=31536000; samesite=lax`;
  }
  for (const link of all(".menu > [aria-current]")) {
    const menu = link.parentElement, below = link.getBoundingClientRect().bottom - menu.lastElementChild.getBoundingClientRect().top;
    if (below > 0) menu.scrollTop = below + 32;
  }
  document.querySelector("form [aria-invalid=true]")?.focus();

  // The server works out which inputs and choices a form's values call for.
  for (const form of all("form[data-live]")) {
    let latest = 0, timer;
    // A lookup's list lies open while its search has several results.
    const showFound = () => all("[data-found] ~ select", form).forEach(list => {
      list.size = list.previousElementSibling.textContent && list.length > 2 ? Math.min(list.length, 8) : 0;
    });
    showFound();
    const refresh = async () => {
      const turn = ++latest, body = new URLSearchParams([...new FormData(form)].filter(([, value]) => !(value instanceof File)));
      body.set("refresh", "1");
      body.delete("_form"); // this post saves nothing, so it needs no receipt
      const response = await fetch(form.getAttribute("action"), { method: "POST", body }).catch(() => null);
      if (!response?.ok) return;
      const next = new DOMParser().parseFromString(await response.text(), "text/html");
      if (turn !== latest) return;
      const twin = (element, name) => next.querySelector(`[data-${name}="${CSS.escape(element.getAttribute(`data-${name}`))}"]`) ?? element;
      for (const part of all("[data-when]", form)) part.hidden = twin(part, "when").hidden;
      for (const list of all("[data-choices]", form)) {
        if (!list.contains(document.activeElement)) list.innerHTML = twin(list, "choices").innerHTML;
      }
      for (const shown of all(".lines [data-worked-out]", form)) shown.innerHTML = twin(shown, "worked-out").innerHTML;
      showLocalTimes(form);
      for (const found of all("[data-found]", form)) found.textContent = twin(found, "found").textContent;
      showFound();
    };
    if (form.querySelector("[data-when], [data-choices], .lines")) {
      form.addEventListener("input", () => {
        latest++; // an answer on its way does not know of this
        clearTimeout(timer);
        timer = setTimeout(refresh, 200);
      });
    }
    // From a search box, Enter and the down arrow lead to the matches.
    form.addEventListener("keydown", event => {
      const finder = event.target.closest(".finder");
      if (!finder || event.key !== "Enter" && event.key !== "ArrowDown") return;
      event.preventDefault();
      clearTimeout(timer);
      refresh().then(() => document.activeElement === event.target && finder.parentElement.querySelector("select, .choices input")?.focus());
    });
    // A choice made by hand ends the search.
    form.addEventListener("input", ({ target }) => target.matches(".finder ~ select") && (target.parentElement.querySelector(".finder input").value = ""));
    // A date or time that is only half typed would be posted as empty, and clear the field. A file that is too large would be sent in vain.
    form.addEventListener("submit", event => {
      const unfinished = all("input", form).find(input => input.validity.badInput || input.validity.customError);
      if (unfinished && !unfinished.reportValidity()) event.preventDefault();
    });
  }

  // Empty filters stay out of the address.
  for (const form of all("form[data-tidy]")) {
    form.addEventListener("formdata", ({ formData }) => [...formData].forEach(([name, value]) => value || formData.delete(name)));
  }

  for (const end of all("[data-range-of]")) {
    const period = end.closest("form").elements[end.dataset.rangeOf];
    const show = () => (end.hidden = period.value !== "custom");
    period.addEventListener("change", show);
    show();
  }

  const ticks = all("input[form=bulk]");
  const enableBulk = () => all("#bulk button").forEach(button => (button.disabled = !ticks.some(tick => tick.checked)));
  for (const every of all("[data-tick-all]")) {
    every.hidden = false;
    every.addEventListener("change", () => ticks.forEach(tick => (tick.checked = every.checked)));
    every.closest("table").addEventListener("change", enableBulk);
    addEventListener("pageshow", enableBulk);
  }

  for (const row of all(".records tbody tr")) {
    row.addEventListener("click", event => {
      if (!event.target.closest("a, button, .tick, [data-was]") && getSelection().isCollapsed) row.querySelector("a.open")?.click();
    });
  }

  addEventListener("click", event => all(".popover[open]").forEach(popover => (popover.open = popover.contains(event.target))));

  // Dropping a card posts its record's form with that one field.
  for (const board of all(".board:not([data-field=''])")) {
    let card;
    board.addEventListener("dragstart", event => (card = event.target.closest?.("[data-was]")));
    board.addEventListener("dragend", () => (card = null));
    for (const lane of all(".lane", board)) {
      lane.addEventListener("dragover", event => card && !lane.contains(card) && event.preventDefault());
      lane.addEventListener("drop", event => {
        event.preventDefault();
        const form = document.getElementById("run"), { field, back } = board.dataset;
        const hidden = (name, value) => Object.assign(document.createElement("input"), { type: "hidden", className: "move", name, value });
        all(".move", form).forEach(earlier => earlier.remove());
        form.action = `${card.querySelector("a.open").href}/edit?${new URLSearchParams({ back })}`;
        form.append(hidden(`f.${field}`, lane.dataset.value), hidden(`was.${field}`, card.dataset.was));
        form.requestSubmit();
      });
    }
  }
}
