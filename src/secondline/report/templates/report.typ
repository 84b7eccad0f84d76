// Sets the blocks of documents/blocks.py.
#let report = json("report.json")
#let (ink, muted, rule, wash, blue) = ("1b2430", "566170", "dfe3e9", "f5f7f9", "0b5fa5").map(rgb)

#set document(title: report.title)
#set text(font: ("Arial", "Liberation Sans", "Helvetica", "Noto Sans", "DejaVu Sans"), size: 9.5pt, fill: ink)
#set par(leading: 0.6em, spacing: 0.95em)
#set page(paper: "a4", margin: (x: 20mm, top: 20mm, bottom: 22mm), footer: context {
  set text(size: 8pt, fill: muted)
  grid(columns: (1fr, auto), report.title, counter(page).display("1 of 1", both: true))
})
#show heading.where(level: 1): it => block(
  above: 2em, below: 0.8em, width: 100%, stroke: (bottom: 0.8pt + ink), inset: (bottom: 5pt), sticky: true,
  text(size: 15pt, it.body),
)
#show heading.where(level: 2): it => block(above: 1.7em, below: 0.8em, sticky: true, text(size: 11.5pt, it.body))
#set figure.caption(position: top, separator: [. ])
#show figure: set align(left)
#show figure: set block(above: 1.3em, below: 1em)
#show figure.where(kind: table): set block(breakable: true)
#show figure.caption: it => block(sticky: true, above: 0pt, below: 0pt, text(size: 8.5pt, weight: "bold", it))
#show outline.entry.where(level: 1): set text(weight: "bold")
#show outline.entry.where(level: 1): set block(above: 1em)

// A long name or fingerprint gets places where it may break, so that it stays inside its cell.
#let breakable(words) = words.replace(
  regex("[!-~]{24,}"),
  found => found.text.clusters().chunks(4).map(array.join).join("\u{200b}"),
)
#let note(body) = block(above: 0.7em, text(size: 8pt, fill: muted, body))

#let paragraph(part) = {
  let body = if part.label != "" { strong(part.label) + " " } + part.text
  if part.role == "lead" { block(sticky: true, text(size: 10.5pt, body)) }
  else if part.role == "opening" { block(sticky: true, body) }
  else if part.role == "note" { note(body) }
  else if part.role == "aside" { block(fill: wash, inset: 8pt, radius: 3pt, width: 100%, body) }
  else if part.role == "code" { block(fill: wash, inset: 8pt, radius: 3pt, width: 100%, raw(part.text, block: true)) }
  else { par(body) }
}

#let cell(content) = {
  let body = breakable(content.text)
  if content.bold { body = strong(body) }
  if content.link != "" { body = link(label(content.link), text(fill: blue, body)) }
  if content.tone == "" { return table.cell(body, breakable: content.text.len() > 1500) }
  let (colour, ground) = report.tones.at(content.tone).map(rgb)
  table.cell(fill: ground, text(fill: colour, weight: "bold", body))
}

#let tabulate(part) = {
  set text(size: if part.small { 7.5pt } else { 8.5pt })
  let writable = part.height > 0
  let strut(content) = table.cell(grid(columns: (0pt, 1fr), box(height: part.height * 1pt - 8pt), content.text))
  let headings = part.headings.map(name => table.cell(fill: wash, align: bottom, strong(name)))
  let body = table(
    columns: part.widths.map(width => width * 1fr),
    align: (column, _) => if part.numeric.at(column, default: false) { right } else { left },
    stroke: if writable { 0.5pt + muted } else { (x: none, y: 0.5pt + rule) },
    inset: (x: 4.5pt, y: if part.small { 3.2pt } else { 4.2pt }),
    ..if headings != () { (table.header(..headings),) },
    ..part.lines.flatten().map(if writable { strut } else { cell }),
  )
  block(breakable: not part.together, above: 1.2em, if part.caption == "" { body } else {
    figure(body, caption: part.caption, kind: table)
  })
}

#let picture(part) = block(breakable: false, above: 1.3em, {
  let scale = calc.min(1, 170mm / (part.width * 1pt), 215mm / (part.height * 1pt))
  counter(figure.where(kind: image)).update(part.number - 1)
  let drawn = image(bytes(part.svg), format: "svg", width: part.width * scale * 1pt, alt: part.caption)
  figure(drawn, caption: part.caption, kind: image)
  if part.note != "" { note(part.note) }
})

#for part in report.blocks {
  if part.type == "Heading" and part.level == 0 { block(below: 1em, text(size: 22pt, weight: "bold", part.text)) }
  else if part.type == "Heading" {
    if part.new_page { pagebreak(weak: true) }
    let listed = part.anchor != ""
    [#heading(level: part.level, outlined: listed, part.text)#if listed { label(part.anchor) }]
  }
  else if part.type == "Paragraph" { paragraph(part) }
  else if part.type == "Grid" { tabulate(part) }
  else if part.type == "Picture" { picture(part) }
  else if part.type == "Contents" {
    let list = outline(title: none, indent: 1.4em)
    let rows = calc.ceil(part.headings.len() / 2) + 4
    block(breakable: false, {
      heading(outlined: false, bookmarked: false)[Contents]
      if part.headings.len() > 40 and rows < 45 { block(height: rows * 14.5pt, columns(2, gutter: 9mm, list)) } else { list }
    })
  }
}
