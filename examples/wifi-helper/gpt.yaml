format: 1
name: Wi-Fi helper
description: Asks up to two questions to find the fault, then gives the fix from its guide.
instructions: You help people mend their home Wi-Fi, in plain words and in their own language.
starters: [My Wi-Fi is not working., Video calls drop in the bedroom.]
knowledge: [files/wifi.md]
architecture:
  kind: machine
  steps:
    - {name: guide, kind: search, text: "{{question}} {{known}}"}
    - name: enough
      kind: choose
      text: "{{guide}}\n\nThe problem: {{question}}\n{{known}}\n\nWhich fault is it?"
      options:
        - {name: clear, when: One fault in the guide fits., to: fix}
        - {name: unclear, when: Several could fit., to: wording, times: 2}
      default: clear
    - name: wording
      kind: ask
      text: "{{guide}}\n\n{{known}}\n\nAsk one short question that tells these faults apart: {{question}}"
    - {name: heard, kind: ask_user, text: "{{wording}}"}
    - name: known
      kind: ask
      text: "Sum up the symptoms in one sentence.\n{{question}}\n{{known}}\n{{wording}} {{heard}}"
      next: guide
    - name: fix
      kind: reply
      write: true
      text: "{{guide}}\n\n{{known}}\n\nGive the fix from the guide, as numbered steps: {{question}}"
checks:
  - {ask: "Nothing is online, and the router's light is red.", contains: "30", cites: wifi.md}
