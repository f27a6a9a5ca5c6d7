// Runs inside a panel's sandbox, and tells whoever framed it its height and the link that was clicked.

const root = document.documentElement;
const measure = () => parent.postMessage({ height: Math.ceil(root.getBoundingClientRect().height) }, "*");
new ResizeObserver(measure).observe(root);
addEventListener("load", measure);
addEventListener("message", measure);
addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a[href]") : null;
  const href = link?.getAttribute("href");
  if (!href) return;
  // The frame may not navigate, and would be left with an error page.
  event.preventDefault();
  if (href.startsWith("#")) document.getElementById(href.slice(1))?.scrollIntoView();
  else parent.postMessage({ link: href }, "*");
});
