// Cookies reach every port of a host, but local storage and service workers belong to this
// origin alone. So each request carries a key from there: in a form, in a header of fetch, or
// for a page through worker.js. Signing in binds the session to the key.
"use strict";
{
  const isOurs = address => new URL(address, location.href).origin === location.origin;
  const key = () => (localStorage.browserKey ??= crypto.getRandomValues(new Uint32Array(8)).join("-"));
  const root = document.documentElement;

  // It fails where there are no service workers, as over plain HTTP beyond loopback.
  const keyPages = async () => {
    const { navigationPreload } = await navigator.serviceWorker.register("/console/static/worker.js", { scope: "/" });
    await navigationPreload.getState();
    await navigator.serviceWorker.ready;
    await Promise.all([navigationPreload.setHeaderValue(key()), navigationPreload.enable()]);
  };
  const prepare = () => keyPages().then(() => (root.dataset.key = "always"), () => (root.dataset.key = "writes"));
  root.dataset.key = "pending";
  const prepared = prepare();

  // A form's own properties are hidden by inputs of the same name.
  addEventListener("formdata", ({ target: form, formData }) => {
    if (form.getAttribute("method") !== "post" || !isOurs(form.getAttribute("action") ?? "")) return;
    formData.set("browserKey", key());
    if (form.hasAttribute("data-signs-in") && root.dataset.key === "writes") formData.set("noWorker", "1");
  }, true);

  const plainFetch = fetch;
  window.fetch = (address, options) => {
    const request = new Request(address, options);
    if (isOurs(request.url)) request.headers.set("X-Browser-Key", key());
    return plainFetch(request);
  };

  // Signing in waits for the worker, which the very next page needs.
  addEventListener("submit", event => {
    if (!event.target.hasAttribute("data-signs-in") || root.dataset.key !== "pending") return;
    event.preventDefault();
    event.stopImmediatePropagation();
    prepared.then(() => event.target.requestSubmit(event.submitter));
  }, true);

  // A hard reload goes round the worker, so the page that came instead asks once more.
  const retried = sessionStorage.retried;
  delete sessionStorage.retried;
  addEventListener("DOMContentLoaded", async () => {
    const signIn = document.getElementById("reopen");
    if (!signIn) return;
    if ((await prepared) !== "always" || retried) return location.replace(signIn.href + location.hash);
    sessionStorage.retried = "1";
    location.reload();
  });
}
