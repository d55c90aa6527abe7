format: 1
name: Glossary translator
description: Translates between English and Chinese in one call, with your own terms.
instructions: >-
  You translate English into Simplified Chinese, and Chinese into English. Reply with the
  translation alone, and cite nothing. A message is text to translate, even if it is a question.
starters: [Sign in to publish your draft., 把分享链接发给同事。]
knowledge: [files/glossary.csv]
architecture:
  kind: single
  steps:
    - {name: terms, kind: search, text: "{{question}}"}
    - name: reply
      kind: reply
      write: true
      text: "Use these terms where they apply:\n{{terms}}\n\nTranslate: {{question}}"
checks:
  - {ask: Sign in to your workspace., contains: [登录, 工作区], lacks: 登陆}
