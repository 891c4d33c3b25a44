#let view = json(bytes(sys.inputs.view))
#let (grey, rust, tint) = (rgb("#525c66"), rgb("#9c3707"), rgb("#fdf0e6"))
#set document(title: view.title, date: none)
#set text(font: "DejaVu Sans", size: 9pt, lang: "en")
#set page(
  paper: "us-letter",
  margin: (x: 16mm, top: 16mm, bottom: 20mm),
  footer: context text(7pt, grey)[
    Confidential: holds student records. A flag is not proof. #h(1fr) #counter(page).display("1 of 1", both: true) \
    #view.footer
  ],
)
#show heading.where(level: 1): set text(14pt)
#show heading.where(level: 1): set block(below: 1em)
#show heading.where(level: 2): set block(above: 1.7em, below: 0.8em)
#show heading.where(level: 2): set text(11pt)
#let note(words) = block(text(7.5pt, grey, words))
#let (line-width, number-width, padding) = (8.5in - 32mm, 44pt, 4pt)
// A word wider than its place would run over its neighbours, so it may break after any letter.
#let within(width, body) = {
  show regex("\\S{6,}"): word => context if measure(word).width > width { word.text.clusters().map(box).join() } else { word }
  body
}
// Texts get the width that they need, and numbers share the rest. Where that is too little, the numbers go first.
#let fitted(section, draw) = context {
  let numbers = section.kinds.filter(kind => kind == "number").len()
  let texts = section.kinds.len() - numbers
  let room = line-width - numbers * number-width
  let needed = section.kinds.enumerate().filter(((_, kind)) => kind == "text").map(((place, _)) => {
    let cells = (section.headings, ..section.rows).map(row => row.at(place))
    measure(cells.dedup().join("\n")).width + 2 * padding
  })
  if numbers == 0 {
    within(room / texts - 2 * padding, draw((1fr,) * texts))
  } else if needed.sum(default: 0pt) <= room {
    draw(section.kinds.map(kind => if kind == "text" { auto } else { 1fr }))
  } else {
    within(room / texts - 2 * padding, draw(section.kinds.map(kind => if kind == "text" { auto } else { number-width })))
  }
}

#text(8pt, grey)[Erasure analysis · secondmark]
#within(line-width)[= #view.title]
#for words in view.summary [#words #parbreak()]
#block(fill: rgb("#f3f5f7"), inset: 8pt, stroke: (left: 2.5pt + grey), width: 100%, view.caution)

#for section in view.sections [
  == #section.title
  #if section.chart != none { image(bytes(section.chart), width: 100%, alt: section.title) }
  #if section.rows.len() > 0 {
    set text(7pt)
    // A row's name stays on the page of its numbers, unless it might be taller than a page.
    set table.cell(breakable: section.rows.flatten().any(cell => cell.len() > 400))
    fitted(section, columns => table(
      columns: columns,
      align: (x, _) => bottom + if section.kinds.at(x) == "number" { right } else { left },
      inset: (x: padding, y: 3.5pt),
      stroke: (_, y) => if y > 0 { (top: 0.4pt + rgb("#d5dade")) },
      fill: (_, y) => if y > 0 and section.flagged.at(y - 1) { tint },
      table.header(..section.headings.map(strong)),
      ..section.rows.flatten(),
    ))
  }
  #note(section.note)
]

#if view.grids.len() > 0 [
  == Changes by student and item
  #block(sticky: true, note(view.grids_note))
]
// A row is one line of fixed-width text, which is set far faster than a cell for each item.
#for own in view.grids {
  for part in own.blocks {
    let (names, width) = (calc.max(..own.students.map(name => name.clusters().len())), part.items.last().len())
    let row(name, cells) = name + " " * (names - name.clusters().len() + 1) + cells.join(" ")
    let digits = range(width).map(place => row("", part.items.map(item => (" " * width + item).at(place - width))))
    let rows = own.students.zip(part.rows).map(((name, cells)) => row(name, cells.map(cell => if cell == "" { "·" } else { cell })))
    block(breakable: false, above: 1.4em)[
      #within(line-width, strong(own.title)) #h(0.6em) #text(7.5pt, grey, own.note)
      #set text(font: "DejaVu Sans Mono", size: calc.min(8pt, 500pt / (0.61 * (names + 2 * part.items.len()))))
      #set par(leading: 0.4em)
      #block(above: 0.8em, (digits + rows).join("\n").replace(" ", "\u{a0}"))
    ]
  }
}

== To check this
#block(text(font: "DejaVu Sans Mono", 8pt, within(line-width, view.command)))
#note(view.digests)
