// Links, keys and the filter of findings. None of it waits for the charts.
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const places = all("main > section, main article");

  function go(target) {
    target.tabIndex = -1;
    target.scrollIntoView();
    target.focus({ preventScroll: true });
  }

  // In MLflow's frame the page has no address of its own, so links within it are followed here.
  document.addEventListener("click", (event) => {
    const name = event.target.closest('a[href^="#"]')?.getAttribute("href").slice(1);
    const target = name && document.getElementById(name);
    if (!target) return;
    if (window.top !== window) event.preventDefault();
    go(target);
  });

  const placeInView = () => places.findLastIndex((place) => place.getBoundingClientRect().top < 64);

  function markPlace() {
    const place = places[Math.max(placeInView(), 0)];
    const current = [`#${place.id}`, `#${place.closest("section").id}`];
    for (const link of all("nav a")) {
      if (current.includes(link.getAttribute("href"))) link.setAttribute("aria-current", "location");
      else link.removeAttribute("aria-current");
    }
  }
  addEventListener("scroll", markPlace, { passive: true });
  markPlace();

  const form = document.getElementById("filter");
  const search = form?.querySelector("[type=search]");

  function filter() {
    const severities = all(":checked", form).map((box) => box.value);
    const words = search.value.toLowerCase().split(/\s+/);
    const findings = all(".findings li");
    for (const finding of findings) {
      const text = `${finding.textContent} ${finding.dataset.words}`.toLowerCase();
      finding.hidden = !severities.includes(finding.dataset.severity) || !words.every((word) => text.includes(word));
    }
    const shown = findings.filter((finding) => !finding.hidden).length;
    const narrowed = search.value || all("[type=checkbox]:not(:checked):not([value=info])", form).length;
    document.getElementById("filtered").textContent = narrowed ? `Showing ${shown} of ${findings.length}.` : "";
  }
  if (form) {
    form.addEventListener("input", filter);
    search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
    filter();
  }

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("[type=search], textarea")) return;
    const step = { j: 1, k: -1 }[event.key];
    if (step) go(places[Math.min(Math.max(Math.max(placeInView(), 0) + step, 0), places.length - 1)]);
    if (event.key === "/" && search) {
      event.preventDefault();
      search.focus();
    }
  });
})();
