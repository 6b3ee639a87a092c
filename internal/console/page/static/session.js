// Cookies reach every port of a host, but local storage belongs to this origin
// alone. So each write carries a key from there. Signing in with it binds the
// session to it, after which the cookie alone can change nothing.
"use strict";
{
  const isOurs = address => new URL(address, location.href).origin === location.origin;
  const key = () => (localStorage.browserKey ??= crypto.getRandomValues(new Uint32Array(8)).join("-"));

  // A form's own properties are hidden by inputs of the same name.
  addEventListener("formdata", ({ target: form, formData }) => {
    if (form.getAttribute("method") === "post" && isOurs(form.getAttribute("action") ?? "")) formData.set("browserKey", key());
  }, true);

  const plainFetch = fetch;
  window.fetch = (address, options) => {
    const request = new Request(address, options);
    if (isOurs(request.url)) request.headers.set("X-Browser-Key", key());
    return plainFetch(request);
  };
}
