// Charts and tables. They are stored compressed; a chart is drawn when it nears the screen, or for printing.
(async () => {
  const framed = window.top !== window;
  const openLines = Number(document.body.dataset.openLines);
  const charts = [...document.querySelectorAll(".chart")];
  const text = atob(document.getElementById("exhibits").textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const exhibits = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
  const exhibitOf = (place) => exhibits[place.dataset.exhibit];

  function add(parent, tag, properties = {}) {
    return parent.appendChild(Object.assign(document.createElement(tag), properties));
  }

  async function draw(place) {
    if (place.dataset.state) return;
    place.dataset.state = "drawing";
    const { spec, absent } = exhibitOf(place);
    try {
      if (absent) add(place, "p", { className: "caution", textContent: absent });
      else await vegaEmbed(place, spec, { mode: "vega-lite", renderer: "svg", actions: false, logLevel: 1 });
      place.dataset.state = "drawn";
    } catch (error) {
      console.error(error);
      add(place, "p", { className: "caution", textContent: `This chart could not be drawn (${error.message}).` });
      place.dataset.state = "failed";
    }
    if (!place.querySelector("svg")) place.removeAttribute("role");
    place.style.minHeight = "";
  }

  function save(name, csv, tools) {
    // MLflow's frame forbids downloads, so there the text is offered for copying.
    if (framed) return (tools.querySelector("textarea") ?? add(tools, "textarea", { value: csv, readOnly: true })).select();
    const file = new Blob(["\ufeff", csv], { type: "text/csv" });
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
  }

  function fill(details) {
    if (details.children.length > 1) return;
    const { headings, lines, numeric, total, common, csv, absent } = exhibitOf(details);
    if (absent) return add(details, "p", { className: "caution", textContent: absent });
    const table = add(add(details, "div", { className: "scroll" }), "table");
    const addLine = (part, tag, cells) => {
      const line = add(part, "tr");
      cells.forEach((cell, at) => add(line, tag, { textContent: cell, className: numeric[at] ? "number" : "" }));
    };
    addLine(add(table, "thead"), "th", headings);
    const body = add(table, "tbody");
    const tools = add(details, "div", { className: "tools" });
    const more = add(tools, "button", { textContent: lines.length < total ? `Show ${lines.length} lines` : "Show all" });
    const download = add(tools, "button", { textContent: framed ? "Copy as CSV" : "Download CSV" });
    const note = add(tools, "p", { className: "note" });
    const show = (count) => {
      lines.slice(body.children.length, count).forEach((cells) => addLine(body, "td", cells));
      more.hidden = count >= lines.length;
      note.textContent = `${common} ${count < total ? `The first ${count} of ${total.toLocaleString("en")} lines.` : ""}`;
    };
    more.onclick = () => (show(lines.length), download.focus());
    download.onclick = () => save(details.dataset.exhibit, csv, tools);
    show(lines.length <= openLines + 4 ? lines.length : openLines);
  }

  for (const details of document.querySelectorAll("details.table")) {
    details.addEventListener("toggle", () => fill(details));
    if (details.open) fill(details);
  }
  const nearScreen = new IntersectionObserver(
    (seen) => seen.filter((each) => each.isIntersecting).forEach((each) => setTimeout(draw, 0, each.target)),
    { root: document, rootMargin: "200px 0px 900px" },
  );
  charts.forEach((place) => nearScreen.observe(place));

  const drawAll = () => Promise.all(charts.map(draw));
  // Drawing takes only promises, which a browser settles before it lays out the paper.
  addEventListener("beforeprint", drawAll);
  const print = document.getElementById("print");
  print.hidden = framed;
  print.onclick = () => drawAll().then(() => window.print());
  // A link to a check must still point at it, now that the tables above it have their height.
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
  document.body.dataset.state = "ready";
})();
