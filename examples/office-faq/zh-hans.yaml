name: 办公室问答
description: 逐字给出审定过的答案，支持中英文，无需模型。
starters: [怎么报销？, 工牌丢了怎么办？]
