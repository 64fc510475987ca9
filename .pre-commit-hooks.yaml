- id: opdispatch-scan
  name: opdispatch scan
  description: Find what Python source must change for an Ascend chip, without running it.
  entry: opdispatch scan --format concise
  args: ["--fail-on=refused,porting"]
  language: python
  types: [python]
  require_serial: true
