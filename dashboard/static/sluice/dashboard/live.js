/* Keeps the [data-live] parts of a page up to date, follows [data-swap] links and forms without
   a page load, and posts [data-post] forms in the background. */
"use strict";
(() => {
  const POLL_MS = 2000;
  const NOTICE_MS = 6000;
  const PATIENCE_MS = 30000;
  const page = document.getElementById("sluice");
  const words = page.dataset;
  const notice = document.getElementById("sluice-notice");
  const trouble = document.getElementById("sluice-trouble");
  const headers = { "X-Sluice-Fetch": "page" };

  let timer;
  let fading;
  let reading; // the AbortController of the refresh under way
  let posts = 0;
  let navigated = false;
  let stale = false; // the parts that polls leave out need reading too

  const emit = (name, detail) => page.dispatchEvent(new CustomEvent(`sluice:${name}`, { detail }));
  const write = (element, text) => {
    if (element.textContent !== text) element.textContent = text;
  };

  function say(message, failed = false) {
    notice.classList.toggle("sl-bad", failed);
    notice.textContent = message;
    clearTimeout(fading);
    if (!failed) fading = setTimeout(() => write(notice, ""), NOTICE_MS);
  }

  function rest() {
    clearTimeout(timer);
    reading?.abort();
  }

  async function refresh() {
    rest();
    // What is read during a change could undo what the page already shows of it.
    if (posts || document.hidden || !page.querySelector("[data-live]")) return;
    const mine = (reading = new AbortController());
    const started = Date.now();
    const url = new URL(location.href);
    emit("reading", url);
    try {
      const signal = AbortSignal.any([mine.signal, AbortSignal.timeout(PATIENCE_MS)]);
      const kind = stale ? headers : { "X-Sluice-Fetch": "poll" };
      const response = await fetch(url, { headers: kind, signal, redirect: "manual" });
      const html = await response.text();
      if (mine.signal.aborted) return;
      if (response.ok) show(html);
      write(trouble, response.ok ? "" : excuse(response));
    } catch {
      if (mine.signal.aborted) return;
      write(trouble, words.offline);
    }
    // A server that is slow to answer is asked less often.
    timer = setTimeout(refresh, Math.max(POLL_MS, 4 * (Date.now() - started)));
  }

  function excuse(response) {
    if (response.type === "opaqueredirect" || response.status === 403) return words.signedOut;
    return response.status === 404 ? words.gone : words.broken;
  }

  function show(html) {
    const fresh = new DOMParser().parseFromString(html, "text/html");
    const focused = document.activeElement;
    const haven = focused.closest("[data-haven]");
    for (const part of page.querySelectorAll("[data-live]")) {
      const copy = fresh.getElementById(part.id);
      if (copy) sluice.morph(part, copy);
    }
    if (!focused.isConnected) haven?.focus({ preventScroll: true });
    if (navigated) for (const form of page.querySelectorAll("form[data-swap]")) form.reset();
    navigated = stale = false;
    emit("shown");
  }

  function refreshAll() {
    stale = true;
    refresh();
  }

  function arrive() {
    navigated = true;
    emit("leaving");
    refreshAll();
  }

  function go(url) {
    history.pushState(null, "", url);
    arrive();
  }

  /* Blank fields stay out of the address, but a condition's go or stay together. */
  function filledIn(form) {
    const filled = (field) => {
      const inputs = field.closest("[data-condition]")?.querySelectorAll("input") || [field];
      return field.name && [...inputs].some((input) => input.value);
    };
    return [...form.elements].filter(filled).map((field) => [field.name, field.value]);
  }

  async function send(url, body) {
    try {
      const response = await fetch(url, { method: "POST", body, headers, redirect: "manual" });
      if (response.headers.get("Content-Type") !== "application/json") {
        return { ok: false, message: excuse(response) };
      }
      return { ok: response.ok, ...(await response.json()) };
    } catch {
      return { ok: false, message: words.offline };
    }
  }

  async function post(form, button) {
    const url = button?.getAttribute("formaction") || form.getAttribute("action");
    const body = new FormData(form, button);
    const change = { button, undo() {} };
    posts += 1;
    rest();
    say("");
    button?.setAttribute("aria-disabled", "true");
    emit("posting", change);
    let answer;
    do {
      answer = await send(url, body);
      say(answer.message, !answer.ok);
      // A long job comes in rounds, each of which says where the next one starts.
      for (const [name, value] of Object.entries(answer.more || {})) body.set(name, value);
    } while (answer.more);
    if (answer.go) return location.assign(answer.go);
    if (!answer.ok) change.undo();
    button?.removeAttribute("aria-disabled");
    posts -= 1;
    refresh();
  }

  page.addEventListener("submit", (event) => {
    const { target: form, submitter: button } = event;
    if (form.matches("[data-swap]")) {
      event.preventDefault();
      go(`?${new URLSearchParams(filledIn(form))}`);
    } else if (form.matches("[data-post]")) {
      event.preventDefault();
      if (button?.matches("[aria-disabled], [hidden]")) return;
      if (!button?.dataset.confirm || confirm(button.dataset.confirm)) post(form, button);
    }
  });

  page.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-swap]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const paged = link.closest(".sl-pager")?.closest("[data-haven]");
    paged?.focus({ preventScroll: true });
    paged?.scrollIntoView();
    emit("following", link);
    go(link.href);
  });

  page.addEventListener("change", ({ target }) => {
    if (target.matches("form[data-swap] > select")) target.form.requestSubmit();
  });

  // A page that arrives late must not wipe what has been typed since.
  page.addEventListener("input", ({ target }) => {
    if (target.closest("form[data-swap]")) navigated = false;
  });

  notice.addEventListener("click", () => say(""));
  addEventListener("popstate", arrive);
  document.addEventListener("visibilitychange", refresh);
  timer = setTimeout(refresh, POLL_MS);
  page.classList.add("sl-scripted");
  Object.assign(sluice, { refreshAll, headers });
})();
