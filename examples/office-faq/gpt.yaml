format: 1
name: Office FAQ
description: Replies with the approved answer, word for word, in English or Chinese. It needs no model.
starters: ["When is the office open?", "怎么报销？"]
knowledge: [files/faq.md, files/常见问题.md]
architecture: {kind: code}
checks:
  - {ask: "How do I claim expenses?", contains: 30 days, cites: faq.md}
  - {ask: "工牌丢了怎么办？", contains: 前台, cites: 常见问题.md}
