# medcls run own_data data.train=my.xlsx
# For your own labelled file: run it as it is, or copy it and uncomment what you need.
# docs/reference/recipes.md has every key.

head: auto                    # a probe in seconds, then a prompt, and whichever mix of them scores best
small_data: true              # up to 1,000 texts: only the upper half of a large backbone trains

data:
  train:                      # .xlsx, .csv, .tsv, .json or .jsonl, with a text column and a label column
  # dev: dev.xlsx             # chooses the best epoch and calibrates the scores
  # test: test.xlsx           # only ever scored; with no dev or test, the scores come from rows of train
  # unlabelled: more.xlsx     # texts without labels, to learn from by self-training
  # text_column: 主诉          # found from the names and the content, unless that is ambiguous; or [a, b]
  # label_column: 科室
  # label_separator: ";"      # between a cell's labels; none keeps cells whole
  # group_column: 病案号        # rows that share it stay on one side of every split
  # encoding: gbk             # for a CSV saved by Chinese Excel

# Chinese text gets ERNIE-Health and English text all-MiniLM-L6-v2, each with a template in its language.
# backbone: google-bert/bert-base-chinese
# template: "{text}应该挂{label}"

# A label is its own word. Codes such as 01 or K35 start from their examples, unless you give them words.
# label_words:
#   K35: 阑尾炎
#   心内科: [心脏, 血压]

# train:
#   epochs: 5
#   lr: 5e-5
#   freeze: 8                 # train only the layers above the eighth, which is faster

# out: runs/my_model
