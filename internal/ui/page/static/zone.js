// Tells the server the browser's time zone, in which it counts the days of lists, dashboards and the audit log.
"use strict";
{
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `draftgate_zone${document.documentElement.dataset.cookieSuffix}=${zone}`;
  const isNoted = () => document.cookie.split("; ").includes(cookie);
  if (!isNoted()) {
    document.cookie = `${cookie}; path=/console; max-age=31536000; samesite=lax`;
    // This page was made for the zone that the person has left.
    if (isNoted() && "usesZone" in document.currentScript.dataset) location.reload();
  }

  addEventListener("DOMContentLoaded", () => {
    for (const input of document.querySelectorAll("input[list=zones]")) {
      input.list.append(...["UTC", ...Intl.supportedValuesOf("timeZone")].map(name => new Option(name)));
      input.value ||= zone;
    }
  });
}
