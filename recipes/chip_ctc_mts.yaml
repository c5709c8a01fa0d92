# medcls run chip_ctc_mts
# The first paper's method on clinical-trial criteria. It scores accuracy where CBLUE scores macro-F1: both are reported.
backbone: ernie-health-chinese
head: mts
template: "{text}的类别是{label}"
max_length: 128
long_texts: cut
data:
  name: chip_ctc
  calibration: 0  # the paper trains on every row, and does not calibrate
train:
  epochs: 5
  lr: 5e-5
  batch_size: 32
  metric: macro_f1
seed: 42
label_words:  # after the data set's own Chinese names, in its category.xlsx
  Addictive Behavior: 成瘾行为
  Address: 居住情况
  Age: 年龄
  Alcohol Consumer: 饮酒
  Allergy Intolerance: 过敏耐受
  Bedtime: 睡眠
  Blood Donation: 献血
  Capacity: 能力
  Compliance with Protocol: 依从性
  Consent: 知情同意
  Data Accessible: 数据可及
  Device: 设备
  Diagnostic: 诊断
  Diet: 饮食
  Disabilities: 残疾
  Disease: 疾病
  Education: 教育
  Encounter: 病例来源
  Enrollment in other studies: 参与其它试验
  Ethical Audit: 伦理审查
  Ethnicity: 种族
  Exercise: 锻炼
  Gender: 性别
  Healthy: 健康
  Laboratory Examinations: 实验室检查
  Life Expectancy: 预期寿命
  Literacy: 读写能力
  Multiple: 多类别
  Neoplasm Status: 肿瘤进展
  Non-Neoplasm Disease Stage: 疾病分期
  Nursing: 护理
  Oral related: 口腔
  Organ or Tissue Status: 器官组织
  Pharmaceutical Substance or Drug: 药物
  Pregnancy-related Activity: 怀孕
  Receptor Status: 受体状态
  Researcher Decision: 研究者决定
  Risk Assessment: 风险评估
  Sexual related: 性取向
  Sign: 体征
  Smoking Status: 吸烟
  Special Patient Characteristic: 特殊病人
  Symptom: 症状
  Therapy or Surgery: [治疗, 手术]
