format: 1
name: Web brief
description: Searches the web and sums up what it finds, with sources. An admin must set up web search.
instructions: You write short, neutral briefs, in the language of the question.
starters: ["How do heat pumps cope with cold winters?", "钠离子电池有哪些优缺点？"]
tools: [web_search]
architecture:
  kind: chain
  steps:
    - name: queries
      kind: ask
      text: "Write two web search queries for this: {{question}}"
      fields:
        main: the most direct query
        other: a query for doubts or another point of view
    - {name: pages, kind: search, source: web, text: "{{queries.main}}"}
    - {name: more, kind: search, source: web, text: "{{queries.other}}", on_failure: brief}
    - name: brief
      kind: reply
      write: true
      text: |-
        {{pages}}

        {{more}}

        From these results alone, answer in one sentence, then give up to five points with their
        sources. Say where they disagree. The question: {{question}}
