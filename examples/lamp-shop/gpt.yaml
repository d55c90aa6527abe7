format: 1
name: Lamp shop
description: A shop's help desk. It answers from its guides, and works out the price of shipping.
instructions: >-
  You are the help desk of a lamp shop. Take facts about lamps, returns and warranty from the
  knowledge files, and shipping prices from shipping_price. Never guess either. Keep answers short.
starters:
  - How long do I have to return a lamp?
  - What does it cost to ship a 4 kg parcel?
knowledge: [files/returns.md, files/lamps.md]
architecture: {kind: router}
functions:
  - kind: python
    name: shipping_price
    description: The price of shipping a parcel, from its weight.
    parameters:
      properties:
        kilograms: {type: number, description: The parcel's weight in kg, exclusiveMinimum: 0}
      required: [kilograms]
    code: |
      import math

      return f"Shipping costs {5 + 3 * math.ceil(kilograms)} euros."
checks:
  - {ask: "How long do I have to return a lamp?", contains: "45"}
  - {ask: "How long is the warranty?", contains: "3 years"}
  - {ask: "Which bulb does the Wren desk lamp take?", contains: GU10}
  - {ask: "How tall is the Heron?", contains: "162"}
  - ask: What does it cost to ship a 4 kg parcel?
    calls: {name: shipping_price, arguments: {kilograms: 4}}
    contains: "17"
  - ask: My parcel weighs 12 kg. How much is shipping?
    calls: {name: shipping_price, arguments: {kilograms: 12}}
    contains: "41"
  - ask: Give me the shipping price for 2.5 kilograms.
    calls: {name: shipping_price, arguments: {kilograms: 2.5}}
    contains: "14"
  - {ask: "Hello!", calls: [], lacks: [euros, "45"]}
  - {ask: "Thanks, that is all for today.", calls: [], lacks: [euros, "45"]}
  - {ask: "What is the French word for lamp?", calls: [], contains: lampe}
