# medcls run kuake_qic_fewshot
# Eight labels a class, phrases that describe each label, and self-training on the other training texts.
extends: kuake_qic_mts
head: null  # the backbone's own
template: "{text}？问的是{label}"
data:
  shots: 8
  unlabelled: rest
train:
  epochs: 9
  lr: 1e-4
  freeze: 6
teaching:
  members: 2
  tfidf: 0.5
  temperature: 1
  epochs: 1
label_shares:
  其他: 0.25  # eight examples cannot describe "other", so it takes the texts that fit no label well
label_words:
  治疗方案: [治疗, 怎么治]
  其他: [其他, 可以吗]
  疾病表述: [疾病, 症状]
  病因分析: [病因, 原因]
  注意事项: [注意, 注意什么]
  功效作用: [功效, 作用]
  病情诊断: [诊断, 是怎么回事]
  就医建议: [医院, 哪家医院好]
  医疗费用: [费用, 多少钱]
  指标解读: [指标, 化验结果]
  后果表述: [后果, 危害]
label_phrases:  # model-written
  治疗方案: [怎么治, 怎么办, 如何治疗, 治疗方法有哪些, 吃什么药, 用什么药好, 怎样去除,
    怎么调理, 有什么偏方, 怎么缓解, 最好的办法, 手术怎么做]
  其他: [可以吗, 会不会, 需要多久, 需要住院吗, 能怀孕吗, 是真的吗, 什么时候做,
    可以一起用吗, 疼吗, 多久能恢复, 有什么区别, 要预约吗]
  疾病表述: [有哪些症状, 有什么表现, 早期症状, 能治好吗, 可以治愈吗, 会传染吗, 会遗传吗,
    是什么病, 严重吗, 能活多久]
  病因分析: [的病因, 的发病原因, 是怎么引起的, 是什么导致的, 是如何形成的, 的诱因有哪些, 为什么会得]
  注意事项: [要注意什么, 注意事项, 能吃水果吗, 不能吃什么, 饮食禁忌, 吃什么好, 如何预防,
    怎么护理, 可以喝酒吗, 能运动吗]
  功效作用: [的功效, 的作用, 有用吗, 有什么好处, 的副作用, 效果怎么样, 能治什么病,
    有效吗, 的营养价值]
  病情诊断: [是怎么回事, 是怎么了, 为什么会这样, 是不是得病了, 疼是什么原因, 这是什么情况, 是什么毛病,
    是不是怀孕了]
  就医建议: [哪家医院好, 哪个医院, 挂什么科, 去哪里治, 要做什么检查, 怎么检查, 哪位专家好,
    专科医院]
  医疗费用: [的费用, 要多少钱, 的价格, 贵吗, 大概花多少]
  指标解读: [化验结果怎么看, 偏高, 偏低, 的正常值是多少, 阳性是什么意思, 指标正常吗, 帮忙看下报告单]
  后果表述: [的后果, 的危害, 有影响吗, 会怎么样, 有危险吗, 有害吗, 会导致不孕吗,
    有后遗症吗]
