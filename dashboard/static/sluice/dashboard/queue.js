/* The queue's tabs, its selection, and a Retry that shows before the server has answered. */
"use strict";
(() => {
  const page = document.getElementById("sluice");
  const byId = (id) => document.getElementById(id);
  const boxes = () => [...page.querySelectorAll("input[name=id][type=checkbox]")];
  const ticked = () => boxes().filter((box) => box.checked);

  function showSelection() {
    const all = byId("sl-select-all");
    if (!all) return;
    const count = ticked().length;
    all.checked = count > 0 && count === boxes().length;
    all.indeterminate = count > 0 && !all.checked;
  }

  function count(tab, change) {
    const counter = byId(`sl-count-${tab}`);
    const value = Math.max(0, Number(counter.dataset.value) + change);
    counter.dataset.value = counter.textContent = value;
  }

  /* Returns the function that puts the row back. */
  function takeOut(row) {
    const list = byId("sl-list");
    const { parentNode: rows, nextElementSibling: next, previousElementSibling: previous } = row;
    const hadFocus = row.contains(document.activeElement);
    const empty = byId("sl-empty").content.firstElementChild.cloneNode(true);
    row.remove();
    if (!rows.children.length && !list.querySelector(".sl-pager a")) list.replaceWith(empty);
    if (hadFocus) ((next || previous)?.querySelector("button") || byId("sl-panel")).focus();
    count("failed", -1);
    count("waiting", +1);
    return () => {
      byId("sl-none")?.replaceWith(list);
      rows.insertBefore(row, next?.parentNode === rows ? next : null);
      if (hadFocus) row.querySelector("button").focus();
      count("failed", +1);
      count("waiting", -1);
    };
  }

  page.addEventListener("sluice:posting", ({ detail: change }) => {
    if (change.button?.name === "only") change.undo = takeOut(change.button.closest("tr"));
  });

  // The second click of a double click would land on the row that has moved up.
  page.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("#sl-list td")?.matches(":last-child")) {
      event.preventDefault();
    }
  });

  // New failures push older ones off the page, but not those that someone is working with.
  page.addEventListener("sluice:reading", ({ detail: url }) => {
    const focused = document.activeElement.closest("tr[data-id]");
    const ids = [focused?.dataset.id, ...ticked().map((box) => box.value)];
    for (const id of ids.filter(Boolean).slice(0, 75)) url.searchParams.append("keep", id);
  });

  page.addEventListener("sluice:leaving", () => {
    for (const box of ticked()) box.checked = false;
    if (document.activeElement.closest("tr")) byId("sl-panel").focus();
  });

  page.addEventListener("sluice:following", ({ detail: link }) => {
    if (link.getAttribute("aria-selected") !== "false") return;
    for (const tab of link.parentNode.children) tab.setAttribute("aria-selected", tab === link);
    // The other tab's rows must not pass for this one's while they load.
    byId("sl-rows").replaceChildren();
  });

  page.addEventListener("sluice:shown", showSelection);

  page.addEventListener("change", ({ target }) => {
    if (target.id === "sl-select-all") for (const box of boxes()) box.checked = target.checked;
    showSelection();
  });

  page.addEventListener("keydown", (event) => {
    if (!event.target.matches("[role=tab]") || event.altKey || event.metaKey) return;
    const tabs = [...event.target.parentNode.children];
    const other = tabs.find((tab) => tab !== event.target);
    const keys = { ArrowLeft: other, ArrowRight: other, Home: tabs[0], End: tabs[1], " ": event.target };
    if (!keys[event.key]) return;
    event.preventDefault();
    keys[event.key].focus();
    keys[event.key].click();
  });
})();
