/**
 * The script of a page that may change while it is read. It fetches the page again and changes only the nodes
 * that differ, so focus, scrolling, typed text and open folds stay as the reader left them. While the server
 * gives no page, the body has the class `stale`.
 */
export const LIVE_SCRIPT = `
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const link = node.matches("tr") && node.querySelector("a")?.getAttribute("href");
  const title = node.matches("section") && node.querySelector("h2")?.textContent;
  return node.nodeName + " " + (node.id || link || title || node.getAttribute("class") || "");
}
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element)) return void (shown.nodeValue = fresh.nodeValue);
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const left = [...shown.childNodes];
  for (const child of [...fresh.childNodes]) {
    const key = keyOf(child);
    const at = left.findIndex((node) => keyOf(node) === key);
    if (at < 0) {
      shown.insertBefore(child, left[0] ?? null);
      continue;
    }
    for (const gone of left.splice(0, at)) gone.remove();
    patch(left.shift(), child);
  }
  for (const gone of left) gone.remove();
}
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(20000) });
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  patch(document.querySelector("main"), fresh.querySelector("main"));
}
setTimeout(async function again() {
  if (!document.hidden) document.body.classList.toggle("stale", await refresh().then(() => false, () => true));
  if (document.querySelector("main[data-live]")) setTimeout(again, 1500);
}, 1500);`;
