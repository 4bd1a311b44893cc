/* Changes an element in place until it equals a fresh copy. Nodes that stay are never replaced
   or moved without need, so focus, ticked boxes, typed text and selected text all survive. */
"use strict";
window.sluice = window.sluice || {};

sluice.morph = function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (fresh.hasAttribute("data-unchanged")) return;
  const theUsers = (name) => name === "open";
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !theUsers(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !theUsers(name)) old.setAttribute(name, value);
  }

  // A child is known by its id, or else by its place among the siblings of its kind.
  const keyed = (parent) => {
    const seen = {};
    const key = (node) => {
      seen[node.nodeName] = (seen[node.nodeName] || 0) + 1;
      return `${node.nodeName} ${seen[node.nodeName]}`;
    };
    return new Map([...parent.childNodes].map((node) => [node.getAttribute?.("id") || key(node), node]));
  };
  const olds = keyed(old);
  const freshes = keyed(fresh);
  for (const [key, node] of olds) if (!freshes.has(key)) node.remove();
  const wanted = [...freshes].map(([key, node]) => {
    if (!olds.has(key)) return node;
    morph(olds.get(key), node);
    return olds.get(key);
  });

  // Moving a node takes its focus and selection away, so the others are moved around it.
  const held = [document.activeElement, getSelection().anchorNode]
    .map((inner) => wanted.find((node) => node.contains(inner)))
    .find(Boolean);
  let next = old.firstChild;
  for (const node of wanted) {
    if (node === next || node === held) next = node.nextSibling;
    else old.insertBefore(node, next);
  }
};
